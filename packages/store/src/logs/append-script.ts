import { idsKeyOf, mailboxKeysOf } from '../keys.ts';
import { APPEND_LUA } from './append-lua.ts';
import type { Origin } from './entries.ts';
import { ROOM_BUDGET_LUA } from './room-budget.ts';

/** A `NewEntry`, with '' for whatever it lacks. */
export type EntryJob = [
  recordKey: string,
  storedResult: string,
  event: string,
  author: string,
  origin: Origin,
  check: string,
  typed: string,
];

/** A batch for one log. `lastWritten` is the last cursor that this process wrote there, or ''. */
export type AppendJob = [
  key: string,
  channel: string,
  capacity: number,
  retentionMs: number,
  lastWritten: string,
  ...entries: EntryJob[],
];

/** For each entry: its cursor, `=<cursor> <stored result>` for a duplicate, or a reason code. */
export type AppendReply = string[];

export function keysOfAppend([key, channel, , , , ...entries]: AppendJob): string[] {
  const log = { key, channel };
  return [...mailboxKeysOf(log), idsKeyOf(log), ...entries.map(([recordKey]) => recordKey).filter(Boolean)];
}

/** A batched script that appends and publishes a batch. It checks each entry and drops duplicates. */
export const APPEND = `#!lua
${APPEND_LUA}
${ROOM_BUDGET_LUA}
local function refusalReason(check, author)
  if not head then return 'missing' end
  if check ~= 'member' then return nil end
  if not redis.call('ZSCORE', members, author) then return 'forbidden' end
  if tonumber(redis.call('HGET', hash, 'mute:' .. author) or 0) > now then return 'muted' end
end

local function run(job)
  local channel = job[2]
  openLog(unpack(job, 1, 5))
  members = hash .. ':people'
  local first, headers, lines, addedBytes, reply = head, {}, {}, 0, {}
  for at = 6, #job do
    local recordKey, storedResult, event, author, origin, check, typed = unpack(job[at])
    local result = recordKey ~= '' and redis.call('GET', recordKey) or refusalReason(check, author)
    if not result then
      local line = append(string.sub(event, 1, -2), origin, author, typed)
      saveRecord(recordKey, author, storedResult)
      result, addedBytes = head, addedBytes + #line + #typed
      headers[#headers + 1], lines[#lines + 1] = { head, origin, author }, line
    end
    reply[#reply + 1] = result
  end
  if #lines == 0 then return reply end

  publishEntries(channel, first, rev, headers, lines)
  closeLog()
  if channel ~= 'whisper' then
    local newIds = {}
    for at, header in ipairs(headers) do listId(newIds, header[1], lines[at], header[3]) end
    indexIds(hash .. ':ids', newIds, now, 3 * capacity)
    trimToBudget(addedBytes, capacity)
  end
  return reply
end
`;
