import { MAX_MODERATORS } from './roles-lua.ts';
import { ROSTER_LUA } from './scripts.ts';

/**
 * ARGV: the player who asks, or '' for the admin; the member; the role.
 * Returns a reason code, or the invitees whose invitations ended.
 */
export const SET_ROLE = `#!lua
${ROSTER_LUA}
local actor, player, role = unpack(ARGV)
local owner = currentOwner()
if actor ~= '' and actor ~= owner then return 'forbidden' end
if not redis.call('ZSCORE', members, player) then return 'missing' end
if ROLES[rankOf(player)] == role then return {} end

local function recordRole(member, newRole)
  recordEvent('member.role', { member }, { role = newRole, actor = actor ~= '' and actor or nil })
end

if role == 'owner' then
  makeOwner(player)
  recordRole(player, role)
  if not owner then return {} end
  publishRole(owner, 'member')
  recordRole(owner, 'member')
  return revokeInvitations()
end
if player == owner and (actor ~= '' or isMadeByPlayer()) then return 'ownerless' end
if role == 'moderator' and #playersUnder('moderator:') >= ${MAX_MODERATORS} then return 'moderators' end
if player == owner then redis.call('HDEL', hash, 'owner') end
if role == 'moderator' then redis.call('HSET', hash, 'moderator:' .. player, 1)
else redis.call('HDEL', hash, 'moderator:' .. player) end
publishRole(player, role)
recordRole(player, role)
return {}
`;

/** ARGV: the player who asks, the member, the mute's length in ms or 0 to lift it. Returns a reason code, or nil. */
export const MUTE_MEMBER = `#!lua
${ROSTER_LUA}
local actor, player, ms = ARGV[1], ARGV[2], tonumber(ARGV[3])
if rankOf(actor) <= rankOf(player) then return 'forbidden' end
local isMuted = endOf('mute:', player) > now
if not isMuted and not redis.call('ZSCORE', members, player) then return 'missing' end
if ms > 0 then
  if not isMuted and prune('mute:') then return 'mutes' end
  redis.call('HSET', hash, 'mute:' .. player, digits(now + ms))
  publishChange(cjson.encode({ player = player, change = 'muted', ['until'] = now + ms }))
elseif isMuted then
  redis.call('HDEL', hash, 'mute:' .. player)
  publishChange(notice(player, 'unmuted'))
end
`;

/** ARGV: the player who asks, the password's hash or ''. Returns a reason code, or nil. */
export const SET_PASSWORD = `#!lua
${ROSTER_LUA}
if redis.call('HEXISTS', hash, 'private') == 0 or currentOwner() ~= ARGV[1] then return 'forbidden' end
if ARGV[2] == '' then redis.call('HDEL', hash, 'password') else redis.call('HSET', hash, 'password', ARGV[2]) end
`;
