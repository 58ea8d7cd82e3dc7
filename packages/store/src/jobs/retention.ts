import { keysOf, type Log } from '../keys.ts';
import { DAY_MS } from '../logs/retention.ts';
import type { Store } from '../store.ts';

/** Messages older than this time have expired. It is in ms since 1970, or 0 if the log keeps them. */
export async function retentionCutoff(store: Store, { channel }: Log, now: number): Promise<number> {
  const days = await daysOf(store, channel);
  return days > 0 ? Math.max(0, Math.floor(now - days * DAY_MS)) : 0;
}

/** Returns how many entries were removed. */
export function trimBefore(store: Store, log: Log, time: number): Promise<number> {
  return store.redis.send((client) => client.xtrim(keysOf(log)[1], 'MINID', time));
}

/** Cursors come from Redis's clock. Using it too keeps a worker with a wrong clock from trimming too early. */
export async function redisTime(store: Store): Promise<number> {
  const [seconds, micros] = await store.redis.send((client) => client.time());
  return Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
}

async function daysOf({ channels }: Store, channel: string): Promise<number> {
  if (channel === 'whisper') return channels.types.whisper.retentionDays;
  return channels.hasType(channel) ? (await channels.inspect(channel)).settings.retentionDays : 0;
}
