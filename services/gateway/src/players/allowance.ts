import { type Rate, Refusal } from '@earshot/protocol';
import type { Debts } from '@earshot/store';

/**
 * Named token buckets. Each is one number, the time at which it is full again, so that it needs no timer and can
 * follow a player to another gateway.
 */
export class Allowance {
  #fullAt: Debts = {};

  /** How many ms until the bucket has a token; 0 if it has one now. */
  wait(bucket: string, { burst, perSecond }: Rate, now: number): number {
    const excess = (this.#fullAt[bucket] ?? 0) - now - ((burst - 1) * 1000) / perSecond;
    return excess > 0.01 ? Math.ceil(excess) : 0;
  }

  spend(bucket: string, { perSecond }: Rate, now: number): void {
    this.#fullAt[bucket] = Math.max(this.#fullAt[bucket] ?? 0, now) + 1000 / perSecond;
  }

  refund(bucket: string, { perSecond }: Rate): void {
    if (bucket in this.#fullAt) this.#fullAt[bucket]! -= 1000 / perSecond;
  }

  /** Spends a token, or says how long to wait for one. */
  take(bucket: string, rate: Rate, now: number): number {
    const wait = this.wait(bucket, rate, now);
    if (wait === 0) this.spend(bucket, rate, now);
    return wait;
  }

  /** Drops the buckets that are full, and returns the others, if any. */
  debts(now: number): Debts | undefined {
    const owing = Object.entries(this.#fullAt).filter(([, fullAt]) => fullAt > now);
    this.#fullAt = Object.fromEntries(owing);
    return owing.length > 0 ? this.#fullAt : undefined;
  }

  assume(debts: Debts): void {
    for (const [bucket, fullAt] of Object.entries(debts))
      this.#fullAt[bucket] = Math.max(this.#fullAt[bucket] ?? 0, fullAt);
  }
}

export function rateLimited(cause: string, retryAfterMs: number): Refusal {
  return new Refusal('rate_limited', `${cause}; try again in ${retryAfterMs} ms`, { retryAfterMs });
}
