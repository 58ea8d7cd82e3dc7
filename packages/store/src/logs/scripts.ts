import { UNREAD_LUA } from './unread-lua.ts';

/**
 * The start of every script on a log. KEYS are those of `keysOf`. KEYS[3] is a channel's members or a player's blocks.
 *
 * A cursor is a stream id: Redis's clock as the epoch, then a sequence number. Each entry names the cursor before it,
 * so trimming, a wipe and writes lost in a failover all show as a break in that chain. Entries written after such a
 * loss have a later epoch, so they still sort after every cursor that a reader holds. A deleted entry leaves a
 * tombstone, from the cursor before it to its own, which keeps the chain whole.
 *
 * An entry's fields are `prev`, `event`, the author and perhaps `typed`, in that order. The name of the author's field
 * is the entry's `Origin`.
 *
 * `rev` is the hash's revision. It changes whenever a field that gateways cache does.
 */
export const LOG_LUA = `
local hash, stream, members, blocks, tombstones = KEYS[1], KEYS[2], KEYS[3], KEYS[3], KEYS[4]
local clock = redis.call('TIME')
local micros = clock[1] * 1000000 + clock[2]
local now = math.floor(micros / 1000)

local function digits(number) return string.format('%d', number) end

local nowDigits = digits(now)

-- For a batched script, which has no KEYS: turns to the log with this hash.
local function useLog(key)
  hash, stream, members, tombstones = key, key .. ':log', key .. ':people', key .. ':holes'
  blocks = members
end

local function parseCursor(cursor)
  local epoch, seq = string.match(cursor, '(%d+)-(%d+)')
  return tonumber(epoch), tonumber(seq)
end

local function precedes(a, b)
  local epochA, seqA = parseCursor(a)
  local epochB, seqB = parseCursor(b)
  return epochA < epochB or (epochA == epochB and seqA < seqB)
end

local function initHead()
  redis.call('HSETNX', hash, 'head', nowDigits .. '-0')
end

local function position()
  local found = redis.call('HMGET', hash, 'head', 'rev')
  return found[1] or '0-0', found[2] or '0'
end

local function publishChange(notice)
  local head, before = position()
  local rev = digits(math.max(micros, before + 1))
  redis.call('HSET', hash, 'rev', rev)
  redis.call('SPUBLISH', hash, 'C' .. before .. ' ' .. rev .. ' ' .. head .. '\\n' .. (notice or ''))
  return rev
end

-- Deletes a hash that holds only a rev. Nothing else would remove that of a player who never connected.
local function deleteIfEmpty()
  if redis.call('HLEN', hash) == redis.call('HEXISTS', hash, 'rev') then redis.call('DEL', hash) end
end

-- Call it after removing entries from the middle of the log. The outline is built again when it is next needed.
local function dropOutline() redis.call('UNLINK', hash .. ':outline') end

local function skipTombstones(cursor, target)
  while cursor ~= target do
    local following = redis.call('HGET', tombstones, cursor)
    if not following then break end
    cursor = following
  end
  return cursor
end

-- Appends an entry after head, whose two numbers follow it. start is the event without its closing brace. Returns the
-- entry's cursor and line.
local function addEntry(head, epoch, seq, start, origin, author, ...)
  local cursor = string.format('%d-%d', math.max(epoch, now), seq + 1)
  local line = start .. ',"cursor":"' .. cursor .. '"}'
  redis.call('XADD', stream, cursor, 'prev', head, 'event', line, origin, author, ...)
  return cursor, line
end

-- Publishes the entries after first, and makes the last the log's head. A header is a cursor, origin and author.
local function publishEntries(channel, first, rev, headers, lines)
  local head = headers[#headers][1]
  redis.call('HSET', hash, 'head', head)
  local ttl = channel ~= 'whisper' and redis.call('PTTL', hash) or 0
  if ttl > 0 then redis.call('PEXPIRE', stream, ttl) end
  local body = lines[2] and table.concat(lines, '\\n') or lines[1]
  redis.call('SPUBLISH', hash, 'M' .. first .. ' ' .. head .. ' ' .. rev .. '\\n' .. cjson.encode(headers) .. '\\n' .. body)
end

local function appendOne(channel, event, origin, author, ...)
  local head, rev = position()
  local epoch, seq = parseCursor(head)
  local cursor, line = addEntry(head, epoch, seq, string.sub(event, 1, -2), origin, author, ...)
  publishEntries(channel, head, rev, { { cursor, origin, author } }, { line })
  return cursor
end

-- Takes a cursor that a process saw in the log. If Redis has lost it, appends a gap entry, so that even readers who are
-- offline find out, and returns true.
local function verifyCursor(cursor, channel)
  local head = position()
  if cursor == '' or cursor == head or head == '0-0' then return end
  if precedes(cursor, head) then
    local following = redis.call('XRANGE', stream, '(' .. cursor, '+', 'COUNT', 1)[1]
    if not following or not precedes(following[2][2], cursor) then return end
  end
  local lastGap = redis.call('HGET', hash, 'gap')
  if lastGap and precedes(cursor, lastGap) then return end
  redis.call('HSET', hash, 'gap', appendOne(channel, '{"type":"gap","channel":"' .. channel .. '"}', 'from', ''))
  return true
end
`;

/** ARGV: a cursor that was seen in the log, the channel. */
export const VERIFY_CURSOR = `#!lua flags=allow-oom
${LOG_LUA}
verifyCursor(ARGV[1], ARGV[2])
`;

/**
 * Deletes entries without breaking the chain.
 * KEYS: those of `mailboxKeysOf`. ARGV: their cursors. Returns how many it deleted.
 */
export const REMOVE = `#!lua flags=allow-oom
${LOG_LUA}
${UNREAD_LUA}
local removed = 0
for _, cursor in ipairs(ARGV) do
  local entry = redis.call('XRANGE', stream, cursor, cursor)[1]
  if entry then
    redis.call('HSET', tombstones, entry[2][2], cursor)
    uncount(sequence(cursor))
    removed = removed + redis.call('XDEL', stream, cursor)
  end
end
redis.call('PEXPIRE', tombstones, 7 * 86400000)
if removed > 0 then dropOutline() end
return removed
`;
