import type { Keys } from '../keys.ts';
import type { RedisConnection } from '../redis/connection.ts';

export const LEASE_MS = 8000;

/** Sets `now` to Redis's time, in ms since 1970. */
export const CLOCK_LUA = `
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
`;

/** KEYS: leases. ARGV: gateway, TTL in ms. Returns the gateways whose lease has expired. */
const RENEW = `#!lua flags=allow-oom
${CLOCK_LUA}
redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
return redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now)
`;

/** KEYS: leases. Returns the gateways whose lease is valid. */
const LIVE = `#!lua flags=no-writes
${CLOCK_LUA}
return redis.call('ZRANGEBYSCORE', KEYS[1], '(' .. now, '+inf')
`;

/** A batched script. A job is the key of the leases and a gateway. Returns the ms for which its lease is valid. */
const REMAINING = `#!lua flags=no-writes
${CLOCK_LUA}
local function run(job) return (redis.call('ZSCORE', job[1], job[2]) or 0) - now end
`;

/** KEYS: leases. ARGV: gateway. Removes its lease, unless it has renewed it. */
const FORGET = `#!lua flags=allow-oom
${CLOCK_LUA}
if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1]) or 0) <= now then redis.call('ZREM', KEYS[1], ARGV[1]) end
`;

/** Which gateways are alive, by Redis's clock. A player is online only while their gateway's lease is valid. */
export class Leases {
  readonly #redis: RedisConnection;
  readonly #key: string;
  readonly #renew;
  readonly #live;
  readonly #remaining;
  readonly #forget;
  /** The leases last found valid, and when each ends by `performance.now()`. */
  readonly #validUntil = new Map<string, number>();

  constructor(redis: RedisConnection, keys: Keys) {
    this.#redis = redis;
    this.#key = keys.tagged('gateways');
    this.#renew = redis.script<string[]>(RENEW);
    this.#live = redis.script<string[]>(LIVE);
    this.#remaining = redis.batched<[string, string], number>(REMAINING, ([key]) => [key]);
    this.#forget = redis.script<null>(FORGET);
  }

  /** Returns the gateways whose lease has expired. */
  renew(gateway: string): Promise<string[]> {
    return this.#renew([this.#key], [gateway, LEASE_MS]);
  }

  async end(gateway: string): Promise<void> {
    await this.#renew([this.#key], [gateway, 0]);
  }

  async live(): Promise<Set<string>> {
    return new Set(await this.#live([this.#key], []));
  }

  /** Asks Redis only once the lease that it last gave has run out. */
  async isLive(gateway: string): Promise<boolean> {
    const now = performance.now();
    if (now < (this.#validUntil.get(gateway) ?? 0)) return true;
    const remainingMs = await this.#remaining([this.#key, gateway]);
    for (const [other, until] of this.#validUntil) if (until <= now) this.#validUntil.delete(other);
    if (remainingMs > 0) this.#validUntil.set(gateway, now + remainingMs);
    return remainingMs > 0;
  }

  /** The gateways whose lease has expired and that nobody has swept yet. */
  async expired(): Promise<string[]> {
    const all = await this.#redis.send((client) => client.zrange(this.#key, 0, '-1'));
    const live = await this.live();
    return all.filter((gateway) => !live.has(gateway));
  }

  async forget(gateway: string): Promise<void> {
    await this.#forget([this.#key], [gateway]);
  }
}
