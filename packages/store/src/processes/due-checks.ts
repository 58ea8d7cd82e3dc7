import { CHUNK_SIZE } from '../chunks.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { CLOCK_LUA } from './leases.ts';

/** A check that was taken and not finished is due again after this long. */
const RETRY_MS = 5000;

/** ARGV: the check, the ms until it is due. Returns when that is. */
const ADD = `#!lua flags=allow-oom
${CLOCK_LUA}
redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
return now + ARGV[2]
`;

/** ARGV: as for `ADD`. */
const ADD_IF_MISSING = `#!lua flags=allow-oom
${CLOCK_LUA}
redis.call('ZADD', KEYS[1], 'NX', now + ARGV[2], ARGV[1])
`;

/** Postpones the checks that are due. Returns the new due time and the checks. */
const TAKE = `#!lua flags=allow-oom
${CLOCK_LUA}
local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now, 'LIMIT', 0, ${CHUNK_SIZE})
for _, check in ipairs(due) do redis.call('ZADD', KEYS[1], now + ${RETRY_MS}, check) end
return { now + ${RETRY_MS}, due }
`;

/** ARGV: the check, its time. One that was added again meanwhile stays. */
const FINISH = `#!lua flags=allow-oom
if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1])) == tonumber(ARGV[2]) then redis.call('ZREM', KEYS[1], ARGV[1]) end
`;

/** Work that some process must do later, even if this process dies. Each check runs at least once. */
export class DueChecks {
  readonly #keys: string[];
  readonly #addIfMissing;
  readonly #add;
  readonly #take;
  readonly #finish;

  constructor(redis: RedisConnection, key: string) {
    this.#keys = [key];
    this.#add = redis.script<number>(ADD);
    this.#addIfMissing = redis.script<null>(ADD_IF_MISSING);
    this.#take = redis.script<[number, string[]]>(TAKE);
    this.#finish = redis.script<null>(FINISH);
  }

  /** Returns the time to pass to `finish`. */
  add(check: string, inMs: number): Promise<number> {
    return this.#add(this.#keys, [check, inMs]);
  }

  /** Does not postpone a check that is already waiting. */
  async addIfMissing(check: string, inMs: number): Promise<void> {
    await this.#addIfMissing(this.#keys, [check, inMs]);
  }

  async finish(check: string, time: number): Promise<void> {
    await this.#finish(this.#keys, [check, time]);
  }

  /** Runs the checks that are due. Any number of processes may do this at once. */
  async run(work: (check: string) => Promise<unknown>): Promise<void> {
    for (;;) {
      const [time, due] = await this.#take(this.#keys, []);
      await Promise.all(due.map((check) => work(check).then(() => this.finish(check, time))));
      if (due.length < CHUNK_SIZE) return;
    }
  }
}
