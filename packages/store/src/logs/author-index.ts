import { START_CURSOR } from '@earshot/protocol';
import { keysOf, type Log } from '../keys.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { UNINDEXED_HISTORY } from './history-index.ts';

const BLOCK_ENTRIES = 128;
/** Indexing this many blocks takes Redis about a millisecond. */
const BLOCKS_PER_CALL = 4;
const INDEX_TTL_MS = 2 * 86_400_000;

/**
 * The index is a stream with an entry for each full block of the log. Its id is the block's last cursor, and its fields
 * are the cursor before the block and a short digest of each author in it.
 *
 * KEYS: a log's stream, its index. ARGV: an author. Returns the spans, or nil if the index needs another call to catch up.
 */
const FIND_SPANS = `#!lua flags=allow-oom
local stream, index = KEYS[1], KEYS[2]
if redis.call('XLEN', stream) <= ${UNINDEXED_HISTORY} then return { { '${START_CURSOR}', '+' } } end

local function digest(author) return string.sub(redis.sha1hex(author), 1, 6) end

local newest = redis.call('XREVRANGE', index, '+', '-', 'COUNT', 1)[1]
local indexedTo = newest and newest[1] or '${START_CURSOR}'

local function indexBlock()
  local entries = redis.call('XRANGE', stream, '(' .. indexedTo, '+', 'COUNT', ${BLOCK_ENTRIES})
  if #entries < ${BLOCK_ENTRIES} then return false end
  local seen, digests = {}, {}
  for _, entry in ipairs(entries) do
    local author = entry[2][6]
    if not seen[author] then seen[author], digests[#digests + 1] = true, digest(author) end
  end
  indexedTo = redis.call('XADD', index, entries[#entries][1], 'after', indexedTo, 'authors', table.concat(digests))
  return true
end

local blocks = 0
while blocks < ${BLOCKS_PER_CALL} and indexBlock() do blocks = blocks + 1 end
redis.call('PEXPIRE', index, ${INDEX_TTL_MS})
redis.call('XTRIM', index, 'MINID', redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1][1])
if blocks == ${BLOCKS_PER_CALL} then return nil end

local wanted, spans = digest(ARGV[1]), {}
local function addSpan(after, last)
  local previous = spans[#spans]
  if previous and previous[2] == after then previous[2] = last else spans[#spans + 1] = { after, last } end
end
for _, block in ipairs(redis.call('XRANGE', index, '-', '+')) do
  if string.find(block[2][4], wanted, 1, true) then addSpan(block[2][2], block[1]) end
end
addSpan(indexedTo, '+')
return spans
`;

/** The entries after one cursor, up to and including another. `+` stands for the log's end. */
type Span = [after: string, until: string];

/** Finds the parts of a long log in which a player wrote. Searches keep it up to date, so it costs appends nothing. */
export class AuthorIndex {
  readonly #findSpans;

  constructor(redis: RedisConnection) {
    this.#findSpans = redis.script<Span[] | null>(FIND_SPANS);
  }

  /** Oldest first. They hold all of the author's entries, among those of others. */
  async spansOf(log: Log, author: string): Promise<Span[]> {
    for (;;) {
      const spans = await this.#findSpans([keysOf(log)[1], `${log.key}:authors`], [author]);
      if (spans) return spans;
    }
  }
}
