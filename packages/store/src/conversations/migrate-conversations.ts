import { cursorTime } from '@earshot/protocol';
import { FORMER_SUFFIX, REMEMBER_CHANNEL_LUA } from '../channels/membership-scripts.ts';
import { forEachChunked } from '../chunks.ts';
import { type LogKey, walkLogKeys } from '../jobs/keyspace.ts';
import type { Keys } from '../keys.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { MARKERS_SUFFIX } from './read-markers.ts';

/**
 * KEYS: a player's hash, their markers, their whispers.
 * A sequence number starts at 1, so the cursor `<now>-0` covers all that a channel holds and nothing to come.
 */
const MARK_READ = `#!lua flags=allow-oom
local clock = redis.call('TIME')
local now = string.format('%d-0', clock[1] * 1000 + math.floor(clock[2] / 1000))
local delivered = redis.call('HGET', KEYS[1], 'delivered')
if delivered and redis.call('EXISTS', KEYS[3]) == 1 then redis.call('HSETNX', KEYS[2], 'whisper', delivered) end
for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
  if string.sub(field, 1, 3) == 'in:' then redis.call('HSETNX', KEYS[2], string.sub(field, 4), now) end
end
`;

/** KEYS: a player's hash, their former channels. ARGV: a channel that they wrote in, and when they last did. */
const ADD_FORMER = `#!lua flags=allow-oom
${REMEMBER_CHANNEL_LUA}
local found = redis.call('HMGET', KEYS[1], 'name', 'in:' .. ARGV[1])
if found[1] and not found[2] then rememberChannel(KEYS[2], ARGV[1], ARGV[2]) end
`;

/**
 * Format 1 had no read markers, so everything in a player's channels counts as read, and so do the whispers that were
 * delivered. Nor did it list the channels that a player has left, so those are taken from the authors in each log.
 */
export async function migrateConversations(redis: RedisConnection, keys: Keys): Promise<void> {
  const markRead = redis.script<null>(MARK_READ);
  const addFormer = redis.script<null>(ADD_FORMER);

  async function addAuthors(stream: string, channel: string): Promise<void> {
    const lastWrote = new Map<string, number>();
    for (let start: string | undefined = '-'; start; ) {
      const from: string = start;
      const entries = await redis.send((client) => client.xrange(stream, from, '+', 'COUNT', 500));
      for (const [cursor, fields] of entries) if (fields[5]) lastWrote.set(fields[5], cursorTime(cursor));
      start = entries.length === 500 ? `(${entries.at(-1)![0]}` : undefined;
    }
    await forEachChunked([...lastWrote], ([author, at]) => {
      const { key } = keys.player(author);
      return addFormer([key, key + FORMER_SUFFIX], [channel, at]);
    });
  }

  const visit = ({ key, log, player, suffix }: LogKey): Promise<unknown> | undefined => {
    if (player !== undefined)
      return suffix === '' ? markRead([key, key + MARKERS_SUFFIX, `${key}:log`], []) : undefined;
    return suffix.endsWith(':log') && log.channel !== 'world' ? addAuthors(key, log.channel) : undefined;
  };
  await walkLogKeys({ redis, keys }, visit, async () => {});
}
