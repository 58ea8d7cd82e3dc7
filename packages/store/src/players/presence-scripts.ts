import { MAX_COMPANIONS } from '@earshot/protocol';
import { LOG_LUA } from '../logs/scripts.ts';
import { DEVICES_LUA } from './devices-lua.ts';
import { RULES_LUA } from './rules-lua.ts';

/** How many companions' names a player's record keeps, connected or not. */
const REMEMBERED_COMPANIONS = 2 * MAX_COMPANIONS;

export type ClaimJob = [
  key: string,
  gateway: string,
  name: string,
  /** When the token was issued, in ms. */
  issuedAt: number,
  /** The generation to restore, or '' for a new connection. */
  generation: string,
  /** The sign-in limit. An interval of 0 means none. */
  intervalMs: number,
  burstMs: number,
  /** As JSON, or ''. */
  tokenRules: string,
  companion: string,
];

export type ClaimReply = [
  earlierName: string,
  displacedGeneration: string,
  wasConnected: number,
  shownOnline: number,
  allSubscribed: number,
  now: number,
  fields: string[],
  blocks: string[] | false,
];

/** Reads the rate limits that are not yet refilled, and stores them again. */
const DEBTS_LUA = `
local function loadDebts()
  local debts = {}
  for bucket, fullAt in pairs(cjson.decode(redis.call('HGET', hash, 'debts') or '{}')) do
    if fullAt > now then debts[bucket] = fullAt end
  end
  return debts
end

local function extendDebts(debts, refillTimes)
  for bucket, ms in pairs(cjson.decode(refillTimes)) do debts[bucket] = math.max(debts[bucket] or 0, now + math.ceil(ms)) end
  if next(debts) then redis.call('HSET', hash, 'debts', cjson.encode(debts)) else redis.call('HDEL', hash, 'debts') end
end
`;

/**
 * A batched script that registers a connection as the current one of its device.
 * Returns a `Denial`, or the ms to wait before signing in, or a `ClaimReply`.
 */
export const CLAIM = `#!lua flags=allow-oom
${LOG_LUA}
${DEVICES_LUA}
${RULES_LUA}
local function run(job)
  local key, gateway, name, issuedAt, restored, interval, burstMs, tokenRules, companion = unpack(job)
  useLog(key)
  local ban, revokedAt, newest, earlierGateway, earlierName, signIns, head, delivered, earlierRules, leaving = unpack(
    redis.call('HMGET', hash, 'ban', 'revokedAt', 'generation', 'gateway', 'name', 'signIns', 'head', 'delivered',
      'tokenRules', 'leaving'))
  local banEnds = ban and cjson.decode(ban)['until']
  if banEnds and (banEnds == cjson.null or banEnds > now) then return 'banned' end
  if issuedAt < tonumber(revokedAt or 0) then return 'revoked' end
  newest = tonumber(newest or 0)
  local devices, hadCompanions = loadDevices()
  local device = devices[companion] or { generation = '0' }
  local generation = tonumber(restored) or math.max(micros, newest + 1)
  if generation < tonumber(device.generation) then return 'replaced' end
  if interval > 0 then
    local fullAt = math.min(math.max(tonumber(signIns or 0), now), now + burstMs)
    local wait = math.ceil(fullAt + interval - now - burstMs)
    redis.call('HSET', hash, 'signIns', digits(wait > 0 and fullAt or fullAt + interval))
    if wait > 0 then return wait end
  end

  local others, connected, idlest = 0, 0, nil
  local gateways, gatewayCount = { [gateway] = true }, 1
  for otherName, other in pairs(devices) do
    if other.gateway and not gateways[other.gateway] then gateways[other.gateway], gatewayCount = true, gatewayCount + 1 end
    if otherName ~= '' and otherName ~= companion then
      others = others + 1
      if other.gateway then connected = connected + 1
      elseif not idlest or tonumber(other.generation) < tonumber(devices[idlest].generation) then idlest = otherName end
    end
  end
  if companion ~= '' and connected >= ${MAX_COMPANIONS} then return 'full' end
  if companion ~= '' and others >= ${REMEMBERED_COMPANIONS} then devices[idlest] = nil end

  head = head or nowDigits .. '-0'
  delivered = delivered or head
  local displaced = device.gateway and device.generation or ''
  local hasCompanions = hadCompanions or companion ~= ''
  if hasCompanions then
    devices[''].delivered, device.delivered = devices[''].delivered or delivered, device.delivered or delivered
  end
  device.generation, device.gateway, devices[companion] = digits(generation), gateway, device
  if hasCompanions then saveDevices(devices) end

  -- A connection that only restores its presence does not undo what a later token said.
  local isLatest = generation >= newest or displaced == restored
  redis.call('HSET', hash, 'head', head, 'delivered', delivered, 'generation', digits(math.max(generation, newest)),
    'gateway', leadingGateway(devices), 'seenAt', nowDigits, 'name', isLatest and name or earlierName or name)
  if isLatest and tokenRules ~= '' then redis.call('HSET', hash, 'tokenRules', tokenRules)
  elseif isLatest and earlierRules and companion == '' then redis.call('HDEL', hash, 'tokenRules') end
  local wasLeaving = leaving and redis.call('HDEL', hash, 'leaving') or 0
  if earlierGateway or hasCompanions then publishChange() end
  local allSubscribed = gatewayCount > 1 and redis.call('PUBSUB', 'SHARDNUMSUB', hash)[2] >= gatewayCount
  local blocked, wasConnected = redis.call('ZRANGE', blocks, '0', '-1'), earlierGateway and 1 or 0
  return { earlierName or '', displaced, wasConnected, wasConnected + wasLeaving, allSubscribed and 1 or 0, now,
    recordFields(hash), #blocked > 0 and blocked }
end
`;

/**
 * ARGV: gateway; the generation that ended, or '' for all on that gateway; as JSON the ms until each of its rate
 * limits is refilled, which only ever extend the stored times; the companion's name, or ''.
 * Returns the hash if that was the player's last connection, also when the call is repeated. If the player is in any
 * channel, it sets `leaving` until those channels have been told.
 */
export const RELEASE = `#!lua flags=allow-oom
${LOG_LUA}
${DEVICES_LUA}
${DEBTS_LUA}
local newest = redis.call('HGET', hash, 'generation')
if not newest then return nil end
local devices, hasCompanions = loadDevices()
local isSweep, own, ended = ARGV[2] == '', devices[ARGV[4]], false
for _, device in pairs(devices) do
  if device.gateway == ARGV[1] and (isSweep or device.generation == ARGV[2]) then device.gateway, ended = nil, true end
end
if own and (tonumber(ARGV[2]) or 0) > tonumber(own.released or 0) then
  own.released = ARGV[2]
  if not hasCompanions then redis.call('HSET', hash, 'released', ARGV[2]) end
end
if hasCompanions then saveDevices(devices) end
extendDebts(loadDebts(), ARGV[3])

local gateway = leadingGateway(devices)
-- Notify the gateways that still have a connection: a sweep ended it, or it must inherit these rate limits.
if ended == isSweep or (ended and gateway) then publishChange() end
if gateway then
  if ended then redis.call('HSET', hash, 'gateway', gateway) end
  return nil
end
if not ended then return own and own.generation == ARGV[2] and redis.call('HGETALL', hash) end
redis.call('HDEL', hash, 'gateway')
redis.call('HSET', hash, 'seenAt', digits(now))
local fields = redis.call('HGETALL', hash)
for at = 1, #fields, 2 do
  if string.sub(fields[at], 1, 3) == 'in:' then
    redis.call('HSET', hash, 'leaving', newest)
    break
  end
end
return fields
`;

/** ARGV: the generation that left, or '' for any. Returns the hash, unless the player has reconnected since. */
export const FINISH_LEAVING = `#!lua flags=allow-oom
local leaving = redis.call('HGET', KEYS[1], 'leaving')
if not leaving or (ARGV[1] ~= '' and ARGV[1] ~= leaving) then return nil end
redis.call('HDEL', KEYS[1], 'leaving')
return redis.call('HGETALL', KEYS[1])
`;

/**
 * Adds what one gateway has spent of a player's rate limits, and publishes the sum to all of the player's gateways.
 * ARGV, both as JSON and by bucket: the ms that it has spent since its last call; the ms until its own copy is refilled.
 */
export const SHARE_LIMITS = `#!lua flags=allow-oom
${LOG_LUA}
${DEBTS_LUA}
if redis.call('HEXISTS', hash, 'gateway') == 0 then return end
local debts = loadDebts()
for bucket, ms in pairs(cjson.decode(ARGV[1])) do debts[bucket] = (debts[bucket] or now) + math.floor(ms) end
extendDebts(debts, ARGV[2])
for bucket, fullAt in pairs(debts) do debts[bucket] = fullAt - now end
redis.call('SPUBLISH', hash, 'L\\n' .. cjson.encode(debts))
`;

/** A batched script. A job is the player's hash, a cursor of their whispers, and the companion that has them or ''. */
export const MARK_DELIVERED = `#!lua flags=allow-oom
${LOG_LUA}
${DEVICES_LUA}
local function run(job)
  local cursor = job[2]
  hash = job[1]
  local found = redis.call('HMGET', hash, 'delivered', 'devices')
  if found[1] and precedes(found[1], cursor) then redis.call('HSET', hash, 'delivered', cursor) end
  if not found[2] then return end
  local devices = loadDevices()
  local device = devices[job[3]]
  if device and precedes(device.delivered, cursor) then
    device.delivered = cursor
    saveDevices(devices)
  end
end
`;
