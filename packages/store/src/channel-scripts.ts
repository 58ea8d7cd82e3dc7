import { LOG_LUA } from './log-scripts.ts';

const CHANNEL_LUA = `
${LOG_LUA}
local function notice(player, change) return cjson.encode({ player = player, change = change }) end

local function create()
  begin()
  redis.call('HSETNX', hash, 'createdAt', digits(now))
end

local function keep()
  for _, key in ipairs({ hash, stream }) do redis.call('PERSIST', key) end
end

local function destroy()
  local rev = changed()
  redis.call('UNLINK', hash, stream, people, holes)
  return rev
end
`;

/**
 * ARGV: 1 to create the channel if it is missing, then players to ask about.
 * Returns its head, its rev, the time as a rev, the member count, its fields, and 1 or 0 for each player.
 */
export const INSPECT = `#!lua flags=allow-oom
${CHANNEL_LUA}
if ARGV[1] == '1' then create() end
local head, rev = position()
local belongs = {}
for at = 2, #ARGV do belongs[at - 1] = redis.call('ZSCORE', people, ARGV[at]) and 1 or 0 end
local fields = redis.call('HMGET', hash, 'createdAt', 'leader', 'settings')
return { head, rev, digits(micros), redis.call('ZCARD', people), fields, belongs }
`;

/**
 * Creates a channel that lasts until it is deleted, or merges settings into one; a null removes a setting.
 * ARGV: `create` or `update`, settings as JSON. Returns 0 if it exists when it should not, or the reverse.
 */
export const CONFIGURE = `#!lua
${CHANNEL_LUA}
if (redis.call('HEXISTS', hash, 'createdAt') == 1) ~= (ARGV[1] == 'update') then return 0 end
create()
keep()
local settings = cjson.decode(redis.call('HGET', hash, 'settings') or '{}')
for name, value in pairs(cjson.decode(ARGV[2])) do
  if value == cjson.null then settings[name] = nil else settings[name] = value end
end
redis.call('HSET', hash, 'settings', cjson.encode(settings))
changed()
return 1
`;

/**
 * ARGV: how (`grant`, `join`, `accept` or `found`), the type's `maxMembers` and `join`, then the players.
 * Returns for each a verdict, or the rev and head from which the player is a member.
 */
export const ADD = `#!lua
${CHANNEL_LUA}
local how, was = ARGV[1], redis.call('HMGET', hash, 'leader', 'settings')
local own = cjson.decode(was[2] or '{}')
local limit, kept = own.maxMembers or tonumber(ARGV[2]), false

local function admit(player)
  if redis.call('ZSCORE', people, player) then
    local head, rev = position()
    return { rev, head }
  end
  if how == 'join' and (was[1] or (own.join or ARGV[3]) ~= 'open') then return 'forbidden' end
  if how == 'accept' and not was[1] then return 'missing' end
  if limit > 0 and redis.call('ZCARD', people) >= limit then return 'full' end

  if not kept then
    create()
    keep()
    kept = true
  end
  redis.call('ZADD', people, 0, player)
  if how == 'found' then redis.call('HSET', hash, 'leader', player) end
  return { changed(notice(player, 'joined')), (position()) }
end

local replies = {}
for at = 4, #ARGV do replies[at - 3] = admit(ARGV[at]) end
return replies
`;

/**
 * ARGV: player, `left` or `kicked`, the leader who asks or '', how long an empty channel keeps its history (ms).
 * Returns a verdict, or the rev from which the player is no member and 1 if the channel is gone.
 */
export const REMOVE_MEMBER = `#!lua flags=allow-oom
${CHANNEL_LUA}
local player = ARGV[1]
local was = redis.call('HMGET', hash, 'leader', 'settings')
if ARGV[3] ~= '' and was[1] ~= ARGV[3] then return 'forbidden' end
if redis.call('ZREM', people, player) == 0 then return ARGV[3] ~= '' and 'missing' or { digits(micros), 0 } end

local rev = changed(notice(player, ARGV[2]))
local heir = redis.call('ZRANGE', people, 0, 0)[1]
if heir and was[1] == player then
  redis.call('HSET', hash, 'leader', heir)
  changed(notice(heir, 'leader'))
elseif not heir and was[1] then
  return { destroy(), 1 }
elseif not heir and not was[2] then
  if redis.call('XLEN', stream) == 0 then return { destroy(), 1 } end
  for _, key in ipairs({ hash, stream }) do redis.call('PEXPIRE', key, ARGV[4]) end
end
return { rev, 0 }
`;

/** ARGV: the leader who asks, the new leader. Returns a verdict or ''. */
export const PROMOTE = `#!lua
${CHANNEL_LUA}
if redis.call('HGET', hash, 'leader') ~= ARGV[1] then return 'forbidden' end
if not redis.call('ZSCORE', people, ARGV[2]) then return 'missing' end
redis.call('HSET', hash, 'leader', ARGV[2])
changed(notice(ARGV[2], 'leader'))
return ''
`;

/** Returns nil if there is no such channel, or the rev of its end and who its members were. */
export const DELETE = `#!lua flags=allow-oom
${CHANNEL_LUA}
if redis.call('EXISTS', hash) == 0 then return nil end
local members = redis.call('ZRANGE', people, 0, -1)
return { destroy(), members }
`;

/**
 * The scripts below run on a player's keys, and keep the player's list of channels. An entry goes in before the roster
 * changes and comes out after, so the list may say too much but never too little.
 * ARGV: channel, the most channels. Returns 0 if the player has too many.
 */
export const RESERVE = `#!lua
local field, count = 'in:' .. ARGV[1], 0
if redis.call('HEXISTS', KEYS[1], field) == 1 then return 1 end
for _, other in ipairs(redis.call('HKEYS', KEYS[1])) do
  if string.sub(other, 1, 3) == 'in:' then count = count + 1 end
end
if count >= tonumber(ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], field, '{"rev":0,"cursor":""}')
return 1
`;

/** ARGV: channel, rev, the cursor from which the player is a member or '' if no member. A newer entry stands. */
export const SETTLE = `#!lua flags=allow-oom
${LOG_LUA}
local field = 'in:' .. ARGV[1]
local entry = redis.call('HGET', hash, field)
if entry and cjson.decode(entry).rev > tonumber(ARGV[2]) then return end
if ARGV[3] ~= '' then
  redis.call('HSET', hash, field, '{"rev":' .. ARGV[2] .. ',"cursor":"' .. ARGV[3] .. '"}')
  redis.call('HDEL', hash, 'invite:' .. ARGV[1])
  changed()
elseif redis.call('HDEL', hash, field) == 1 then
  dropIfBare()
end
`;
