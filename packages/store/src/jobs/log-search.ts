import { cursorTime, START_CURSOR } from '@earshot/protocol';
import { keysOf, type Log } from '../keys.ts';
import type { StoredLine } from '../logs/logs.ts';
import type { Store } from '../store.ts';

/**
 * KEYS: a log's stream. ARGV: start, stop, and the author to look for or '' for any.
 * Returns the last cursor scanned, or '' at the end; then the cursor, event and any typed text of each match.
 */
const SEARCH = `#!lua flags=no-writes
local entries = redis.call('XRANGE', KEYS[1], ARGV[1], ARGV[2], 'COUNT', 200)
local found = {}
for _, entry in ipairs(entries) do
  if ARGV[3] == '' or entry[2][6] == ARGV[3] then found[#found + 1] = { entry[1], entry[2][4], entry[2][8] } end
end
return { #entries == 200 and entries[200][1] or '', found }
`;

export interface Search {
  author?: string | undefined;
  /** In ms since 1970. */
  since?: number;
  /** Cursors. The entry at `until` is included. */
  after?: string;
  until?: string;
}

export class LogSearch {
  readonly #store: Store;
  readonly #search;

  constructor(store: Store) {
    this.#store = store;
    this.#search = store.redis.script<[string, StoredLine[]]>(SEARCH);
  }

  /** The cursor of the newest entry, or `START_CURSOR` if there is none. */
  async last(log: Log): Promise<string> {
    const [newest] = await this.#store.redis.send((client) => client.xrevrange(keysOf(log)[1], '+', '-', 'COUNT', 1));
    return newest?.[0] ?? START_CURSOR;
  }

  /** Reads a log from its oldest entry, a page at a time. No page is empty. */
  async *pages(log: Log, search: Search): AsyncGenerator<StoredLine[]> {
    const { author = '', since = 0, after = START_CURSOR, until = '+' } = search;
    for (let start = cursorTime(after) < since ? String(since) : `(${after}`; start !== '('; ) {
      const [last, matches] = await this.#search([keysOf(log)[1]], [start, until, author]);
      if (matches.length > 0) yield matches;
      start = `(${last}`;
    }
  }
}
