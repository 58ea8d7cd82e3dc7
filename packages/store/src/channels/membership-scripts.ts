import { CHANNELS_PER_PLAYER } from '@earshot/protocol';
import { LOG_LUA } from '../logs/scripts.ts';
import { EVIDENCE_MS } from './evidence.ts';

const MAX_PAST_MEMBERSHIPS = 200;
const MAX_EMPTIED_ROOMS = 8;
const MAX_FORMER_CHANNELS = 500;
const FORMER_CHANNELS_TTL_MS = 90 * 86_400_000;

/** The channels that a player has left, in which support looks for their messages. */
export const FORMER_SUFFIX = ':former';

export const REMEMBER_CHANNEL_LUA = `
local function rememberChannel(former, channel, at)
  redis.call('ZADD', former, 'GT', at, channel)
  redis.call('ZREMRANGEBYRANK', former, 0, -${MAX_FORMER_CHANNELS + 1})
  redis.call('PEXPIRE', former, '${FORMER_CHANNELS_TTL_MS}')
end
`;

/**
 * Starts a join. The scripts in this file keep the list of channels in a player's record. An entry is added before the
 * roster changes and removed after it, so the list may have extra channels but never lacks one.
 * A job: the player's hash, the channel. Returns 0 if the player is in the most channels already.
 */
export const RESERVE = `#!lua
local function run(job)
  local hash, field, count = job[1], 'in:' .. job[2], 0
  if redis.call('HEXISTS', hash, field) == 1 then return 1 end
  for _, other in ipairs(redis.call('HKEYS', hash)) do
    if string.sub(other, 1, 3) == 'in:' then count = count + 1 end
  end
  if count >= ${CHANNELS_PER_PLAYER} then return 0 end
  redis.call('HSET', hash, field, '{"rev":0,"cursor":""}')
  return 1
end
`;

const ENTRY_LUA = `
${LOG_LUA}
-- Returns the channel's field, its entry, and whether that is newer than rev.
local function entryOf(channel, rev)
  local field = 'in:' .. channel
  local entry = cjson.decode(redis.call('HGET', hash, field) or '{"rev":0,"cursor":""}')
  return field, entry, entry.rev > tonumber(rev)
end
`;

/**
 * Completes a join, unless the record has a newer entry for the channel.
 * A job: the player's hash, channel, rev, the channel's head, 1 if the player was already a member.
 */
export const CONFIRM = `#!lua flags=allow-oom
${ENTRY_LUA}
local function run(job)
  local key, channel, rev, head, wasMember = unpack(job)
  useLog(key)
  local field, entry, superseded = entryOf(channel, rev)
  if superseded then return end
  local cursor = wasMember == 1 and entry.cursor ~= '' and entry.cursor or head
  redis.call('HSET', hash, field, '{"rev":' .. rev .. ',"cursor":"' .. cursor .. '"}')
  redis.call('HDEL', hash, 'invite:' .. channel)
  publishChange()
end
`;

/**
 * Removes a channel from the player's record.
 * KEYS[5…8]: the player's past memberships, evidence bytes today, rooms left empty and former channels.
 * ARGV: channel; a rev at which the player was not a member; the cursor at which they joined, or '' to look it up; the
 * cursor at which they left, or ''; the bytes of evidence copied; how long the emptied room is kept (ms), or 0.
 * Returns the id and rev of the oldest emptied room if the player has now left too many.
 */
export const FORGET = `#!lua flags=allow-oom
${ENTRY_LUA}
${REMEMBER_CHANNEL_LUA}
local field, entry, superseded = entryOf(ARGV[1], ARGV[2])
local past, evidenceBytes, emptied = KEYS[5], KEYS[6], KEYS[7]
local from, to = ARGV[3] ~= '' and ARGV[3] or entry.cursor, ARGV[4]
if from ~= '' and to ~= '' and precedes(from, to) and parseCursor(to) > now - ${EVIDENCE_MS} then
  redis.call('LPUSH', past, cjson.encode({ channel = ARGV[1], from = from, to = to }))
  redis.call('LTRIM', past, 0, ${MAX_PAST_MEMBERSHIPS - 1})
  redis.call('PEXPIRE', past, ${EVIDENCE_MS})
end
if from ~= '' and from ~= to then rememberChannel(KEYS[8], ARGV[1], digits(now)) end
if ARGV[5] ~= '0' then
  redis.call('INCRBY', evidenceBytes, ARGV[5])
  redis.call('PEXPIRE', evidenceBytes, ${EVIDENCE_MS}, 'NX')
end
if not superseded and redis.call('HDEL', hash, field) == 1 then deleteIfEmpty() end

if ARGV[6] == '0' then return {} end
redis.call('ZADD', emptied, ARGV[2], ARGV[1])
redis.call('PEXPIRE', emptied, ARGV[6])
return redis.call('ZCARD', emptied) > ${MAX_EMPTIED_ROOMS} and redis.call('ZPOPMIN', emptied) or {}
`;
