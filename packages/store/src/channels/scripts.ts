import { keysOf, type Log } from '../keys.ts';
import { ROOM_BUDGET_LUA } from '../logs/room-budget.ts';
import { LOG_LUA } from '../logs/scripts.ts';
import { EVIDENCE_LUA, evidenceOf } from './evidence.ts';
import { ROLES_LUA } from './roles-lua.ts';

/** How long a journal waits for a worker, if the process that wrote it has died. */
const JOURNAL_TTL_MS = 7 * 86_400_000;

const CREATE_LUA = `
local function create()
  initHead()
  redis.call('HSETNX', hash, 'createdAt', digits(now))
end
`;

const CHANNEL_LUA = `
${LOG_LUA}
${CREATE_LUA}
local ids, index, edits, authors = hash .. ':ids', hash .. ':index', hash .. ':edits', hash .. ':authors'

local function notice(player, change) return cjson.encode({ player = player, change = change }) end

local function persist()
  for _, key in ipairs({ hash, stream, index, edits }) do redis.call('PERSIST', key) end
end

local function destroy()
  local rev = publishChange()
  redis.call('UNLINK', hash, stream, members, tombstones, ids, index, edits, authors)
  return rev
end

-- Merges settings into a channel, which then belongs to the admin. A null removes a setting.
local function configure(changes)
  create()
  persist()
  local settings = cjson.decode(redis.call('HGET', hash, 'settings') or '{}')
  for name, value in pairs(cjson.decode(changes)) do
    if value == cjson.null then settings[name] = nil else settings[name] = value end
  end
  redis.call('HSET', hash, 'settings', cjson.encode(settings))
  redis.call('HDEL', hash, 'bytes')
  return publishChange()
end
`;

/** The KEYS of the scripts that start with `ROSTER_LUA`. */
export function rosterKeysOf(log: Log): string[] {
  return [...keysOf(log), keysOf(evidenceOf(log))[1], `${log.key}:invited`];
}

/**
 * KEYS[6] lists a channel's invitees, scored by when each invitation expires. The invitation itself is in the invitee's
 * record. A revoked one stays in this list with a negative score, so that an `accept` already in flight fails.
 *
 * KEYS[7] is the journal of `MemberEvents`. It is given only if a webhook wants those events.
 */
export const ROSTER_LUA = `
${CHANNEL_LUA}
${ROOM_BUDGET_LUA}
${EVIDENCE_LUA}
${ROLES_LUA}
local invited, journal = KEYS[6], KEYS[7]

local function recordEvent(type, players, details)
  if not journal or #players == 0 then return end
  redis.call('RPUSH', journal, cjson.encode({ type = type, players = players, details = details, at = nowDigits }))
  redis.call('PEXPIRE', journal, ${JOURNAL_TTL_MS})
end

local function revokeInvitation(player)
  local expiresAt = tonumber(redis.call('ZSCORE', invited, player) or 0)
  if expiresAt > now then redis.call('ZADD', invited, digits(-expiresAt), player) end
  return expiresAt > now
end

local function revokeInvitations()
  local invitees = redis.call('ZRANGEBYSCORE', invited, '(' .. digits(now), '+inf')
  for _, player in ipairs(invitees) do revokeInvitation(player) end
  return invitees
end
`;

/**
 * A job: the channel's hash, its id, and the players to check for membership. Creates `world` if it is missing.
 * Returns its head, its rev, the current time as a rev, the member count, its fields, and a 1 or 0 for each player.
 */
export const INSPECT = `#!lua flags=allow-oom
${LOG_LUA}
${CREATE_LUA}
local function run(job)
  useLog(job[1])
  if job[2] == 'world' then create() end
  local head, rev = position()
  local belongs = {}
  for at, player in ipairs(job[3]) do belongs[at] = redis.call('ZSCORE', members, player) and 1 or 0 end
  local fields = redis.call('HMGET', hash, 'createdAt', 'leader', 'settings', 'private')
  return { head, rev, digits(micros), redis.call('ZCARD', members), fields, table.concat(belongs) }
end
`;

/**
 * Creates a channel that lasts until it is deleted, or changes the settings of one.
 * ARGV: `create` or `update`, settings as JSON. Returns 0 if it exists when it should not, or the reverse.
 */
export const CONFIGURE = `#!lua
${CHANNEL_LUA}
if (redis.call('HEXISTS', hash, 'createdAt') == 1) ~= (ARGV[1] == 'update') then return 0 end
configure(ARGV[2])
return 1
`;

/**
 * ARGV: an `Admission`, the type's `maxMembers` and `join`, the admission's proof or '', then the players.
 * Returns for each player a reason code, or the channel's rev, its head, and 1 if the player was already a member.
 */
export const ADD = `#!lua
${ROSTER_LUA}
local how, stored = ARGV[1], redis.call('HMGET', hash, 'leader', 'settings', 'createdAt', 'private', 'password')
local own = cjson.decode(stored[2] or '{}')
local limit, isCreated = own.maxMembers or tonumber(ARGV[2]), false
local joining = how == 'join' or how == 'joinExisting'
local role = (how == 'create' or how == 'createRoom') and 'owner' or 'member'

local function addMember(player)
  if redis.call('ZSCORE', members, player) then
    local head, rev = position()
    return { rev, head, 1 }
  end
  if joining and (stored[1] or stored[4] or (own.join or ARGV[3]) ~= 'open') then return 'forbidden' end
  if (how == 'password' and stored[5] ~= ARGV[4]) or (how == 'createRoom' and stored[3]) then return 'forbidden' end
  if (joining or how == 'password') and endOf('kick:', player) > now then return 'kicked' end
  if how == 'joinExisting' and not stored[3] then return 'missing' end
  if how == 'accept' and (rankOf(ARGV[4]) == 0 or tonumber(redis.call('ZSCORE', invited, player) or 0) < 0) then
    return 'revoked'
  end
  if limit > 0 and redis.call('ZCARD', members) >= limit then return 'full' end

  if not isCreated then
    create()
    persist()
    isCreated = true
  end
  redis.call('ZADD', members, 0, player)
  redis.call('ZREM', invited, player)
  redis.call('HDEL', hash, 'kick:' .. player)
  if how == 'create' then redis.call('HSET', hash, 'leader', player) end
  if how == 'createRoom' then redis.call('HSET', hash, 'owner', player, 'private', 1, 'bytes', 0) end
  if how == 'createRoom' and ARGV[4] ~= '' then redis.call('HSET', hash, 'password', ARGV[4]) end
  if joining and not stored[3] then redis.call('HSET', hash, 'bytes', 0) end
  recordEvent('member.added', { player }, { role = role, actor = how == 'accept' and ARGV[4] or nil })
  return { publishChange(notice(player, 'joined')), (position()), 0 }
end

local replies = {}
for at = 5, #ARGV do replies[at - 4] = addMember(ARGV[at]) end
return replies
`;

/**
 * ARGV: player; `left` or `kicked`; the player who kicks, or ''; how long an empty channel keeps its history (ms); the
 * type's `history` and `retentionDays`; the cursor at which the player joined, or '' to keep no evidence.
 * Returns a reason code, or a list of:
 * - the rev from which the player is not a member;
 * - the channel's head, or '' if the player was not a member;
 * - the bytes of evidence copied;
 * - `gone` if the channel was deleted, `emptied` if it is a room made by players that is now empty, or '';
 * - the invitees whose invitations were revoked.
 * An owner who leaves gets a successor only in a channel that a player made. In any other, the admin chooses one.
 */
export const REMOVE_MEMBER = `#!lua flags=allow-oom
${ROSTER_LUA}
local player = ARGV[1]
local stored = redis.call('HMGET', hash, 'leader', 'settings', 'bytes')
if ARGV[3] ~= '' and rankOf(ARGV[3]) <= rankOf(player) then return 'forbidden' end
if redis.call('ZREM', members, player) == 0 then
  local revoked = ARGV[2] == 'kicked' and revokeInvitation(player)
  if ARGV[3] ~= '' and not revoked then return 'missing' end
  return { digits(micros), '', 0, '', revoked and { player } or {} }
end

local head, channelState = position(), ''
local bytes = ARGV[7] == '' and 0 or keepEvidence(player, ARGV[7], ARGV[6])
local wasOwner, madeByPlayer = currentOwner() == player, isMadeByPlayer()
local invitees = wasOwner and revokeInvitations() or {}
redis.call('HDEL', hash, wasOwner and 'owner' or 'moderator:' .. player)
if ARGV[3] ~= '' and not stored[1] then keepOut(player) end
local rev = publishChange(notice(player, ARGV[2]))
recordEvent('member.removed', { player }, { reason = ARGV[2], actor = ARGV[3] ~= '' and ARGV[3] or nil })
local remaining = redis.call('ZRANGE', members, 0, 0)[1]
trimToBudget(0, tonumber(ARGV[5]))
if remaining and wasOwner and madeByPlayer then
  local heir = playersUnder('moderator:')[1] or remaining
  makeOwner(heir)
  recordEvent('member.role', { heir }, { role = 'owner' })
elseif not remaining and (madeByPlayer or (not stored[2] and redis.call('XLEN', stream) == 0)) then
  rev, channelState = destroy(), 'gone'
  redis.call('UNLINK', invited)
elseif not remaining and not stored[2] then
  for _, key in ipairs({ hash, stream, index, edits }) do redis.call('PEXPIRE', key, ARGV[4]) end
  if stored[3] then channelState = 'emptied' end
end
return { rev, head, bytes, channelState, invitees }
`;

/**
 * Deletes an emptied room, unless someone has joined since. ARGV: its rev when it was emptied. Returns 1 if deleted.
 */
export const DELETE_EMPTIED = `#!lua flags=allow-oom
${CHANNEL_LUA}
local _, rev = position()
if tonumber(rev) ~= tonumber(ARGV[1]) then return 0 end
destroy()
return 1
`;

/** ARGV: the invitee, when the invitation expires. */
export const ADD_INVITEE = `#!lua
${ROSTER_LUA}
redis.call('ZREMRANGEBYSCORE', invited, digits(-now), digits(now))
redis.call('ZADD', invited, ARGV[2], ARGV[1])
redis.call('PEXPIREAT', invited, ARGV[2])
`;

/** ARGV: a player. If they may invite to the channel, revokes all its invitations and returns the invitees. */
export const REVOKE_INVITATIONS = `#!lua flags=allow-oom
${ROSTER_LUA}
return rankOf(ARGV[1]) > 0 and revokeInvitations() or {}
`;

/**
 * ARGV: the type's `retentionDays`.
 * Returns nil if there is no such channel, or else its last rev and head, its members and its invitees.
 */
export const DISBAND = `#!lua flags=allow-oom
${ROSTER_LUA}
if redis.call('EXISTS', hash) == 0 then return nil end
local head, players, invitees = position(), redis.call('ZRANGE', members, 0, -1), revokeInvitations()
-- A deletion must free memory when Redis is nearly full, so it then keeps no evidence.
local used, limit = string.match(redis.call('INFO', 'memory'), 'used_memory:(%d+).-%smaxmemory:(%d+)')
local hasRoom = not limit or limit == '0' or tonumber(used) < 0.9 * limit
if #players > 0 and hasRoom then keepEvidence('', '0-0', ARGV[1]) end
redis.call('UNLINK', invited)
recordEvent('member.removed', players, { reason = 'deleted' })
return { destroy(), head, players, invitees }
`;

/**
 * Replaces a room made by players with the admin's channel, atomically, so that nobody can rejoin in between.
 * ARGV: the type's `retentionDays`, settings as JSON. Returns nil for any other channel, or else what `DISBAND` does.
 */
export const TAKE_OVER = `#!lua
${ROSTER_LUA}
if redis.call('HEXISTS', hash, 'createdAt') > redis.call('HEXISTS', hash, 'bytes') then return nil end
local head, players = position(), redis.call('ZRANGE', members, 0, -1)
if #players > 0 then keepEvidence('', '0-0', ARGV[1]) end
redis.call('UNLINK', stream, members, tombstones, ids, index, edits, authors)
for _, field in ipairs(redis.call('HKEYS', hash)) do
  if field ~= 'head' and field ~= 'rev' and field ~= 'gap' then redis.call('HDEL', hash, field) end
end
recordEvent('member.removed', players, { reason = 'deleted' })
return { configure(ARGV[2]), head, players, revokeInvitations() }
`;
