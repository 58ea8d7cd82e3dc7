import { HISTORY_INDEX_LUA, UNINDEXED_HISTORY } from './history-index.ts';
import { IDEMPOTENCY_MS, SYSTEM_IDEMPOTENCY_MS } from './idempotency.ts';
import { IDS_LUA } from './ids-lua.ts';
import { LOG_LUA } from './scripts.ts';
import { UNREAD_LUA } from './unread-lua.ts';

/** A stream's expiry is rounded up by at most this, so that a mailbox need not renew it with every whisper. */
const EXPIRY_STEP_MS = 60_000;

/** The start of the batched scripts that append: call `openLog`, then `append` for each entry, and then `closeLog`. */
export const APPEND_LUA = `
${LOG_LUA}
${UNREAD_LUA}
${IDS_LUA}
${HISTORY_INDEX_LUA}
-- These describe the open log. epoch and seq are the numbers in head.
local capacity, retention, head, epoch, seq, rev

local function readOwner(...)
  local found = redis.call('HMGET', hash, 'head', 'rev', ...)
  head, rev = found[1], found[2] or '0'
  if head then epoch, seq = parseCursor(head) end
  return found
end

-- lastWritten is the last cursor that this process wrote to the log, or ''. Returns the further fields of the hash that
-- follow it.
local function openLog(key, channel, history, retentionMs, lastWritten, ...)
  hash, stream, capacity, retention = key, key .. ':log', history, retentionMs
  if channel == 'world' then initHead() end
  local found = readOwner(...)
  if lastWritten ~= '' and lastWritten ~= head and verifyCursor(lastWritten, channel) then readOwner() end
  return unpack(found, 3)
end

-- Naming a key takes time, so these are named only when the unread counts are needed.
local function useCounts()
  blocks, unread, contacts = hash .. ':people', hash .. ':unread', hash .. ':contacts'
end

local function dropExpired()
  if retention > 0 then redis.call('XTRIM', stream, 'MINID', digits(math.max(0, now - retention))) end
end

-- Moves head to the new entry, and returns its line. The caller stores head.
local function append(start, origin, author, typed)
  local line
  if typed == '' then head, line = addEntry(head, epoch, seq, start, origin, author)
  else head, line = addEntry(head, epoch, seq, start, origin, author, 'typed', typed) end
  seq = seq + 1
  return line
end

-- Remembers the result of a message that has a key, with the cursor of the last entry.
local function saveRecord(recordKey, author, result)
  local ttl = author == '' and '${SYSTEM_IDEMPOTENCY_MS}' or '${IDEMPOTENCY_MS}'
  if recordKey ~= '' then redis.call('SET', recordKey, '=' .. (head or '') .. ' ' .. result, 'PX', ttl) end
end

-- A mailbox trims only what has been read. It refuses whispers at twice its capacity, so only entries that cannot be
-- refused, such as deletion notices, make it longer.
local function trim()
  local length, kept = redis.call('XLEN', stream), capacity
  if length <= capacity then return end
  local delivered = redis.call('HGET', hash, 'delivered')
  if delivered then
    local read = #redis.call('XRANGE', stream, '-', delivered, 'COUNT', length - capacity)
    if length - read > 2 * capacity then
      useCounts()
      dropDismissed()
    end
    kept = math.min(redis.call('XLEN', stream) - read, 3 * capacity)
  end
  redis.call('XTRIM', stream, 'MAXLEN', math.max(kept, capacity))
end

local expiryFor, expiry

-- Trims the log and renews its expiry, which it returns. A stream with knownExpiry had that done within the minute.
local function closeLog(knownExpiry)
  if expiryFor ~= retention then
    local step = math.min(${EXPIRY_STEP_MS}, math.ceil(retention / 100))
    expiryFor, expiry = retention, retention > 0 and digits(math.ceil((now + retention) / step) * step)
  end
  if expiry and expiry ~= knownExpiry then
    dropExpired()
    redis.call('PEXPIREAT', stream, expiry)
  end
  if seq > capacity then trim() end
  if capacity > ${UNINDEXED_HISTORY} then indexHistory(stream, hash .. ':index') end
  return expiry
end
`;
