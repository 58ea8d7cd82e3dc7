import type { Rate, Settings } from '@earshot/protocol';
import type { Session } from '../sessions/session.ts';
import { rateLimited } from '../transport/rate-limiter.ts';
import type { Draft } from './draft.ts';
import { Repeats } from './repeats.ts';

const REPEAT_WINDOW_SECONDS = 30;

export type RateRule = [bucket: string, rate: Rate, cause: string];

/** The rate limits that a player's message counts against. */
export class MessageLimits {
  readonly #byChannel: Map<string, RateRule[]>;
  readonly #usual: RateRule[];
  readonly #newAccounts: Settings['newAccounts'];
  readonly #repeatRate: Rate;
  readonly #repeats = new Repeats();

  constructor({ limits, newAccounts }: Pick<Settings, 'limits' | 'newAccounts'>) {
    this.#usual = [['say', limits.say, 'too many messages']];
    this.#byChannel = new Map([
      ['world', [['world', limits.world, 'too many messages to world']]],
      ['scene', [...this.#usual, ['scene', limits.scene, 'too many messages to the scene']]],
    ]);
    this.#newAccounts = newAccounts;
    this.#repeatRate = { burst: limits.repeats, perSecond: 1 / REPEAT_WINDOW_SECONDS };
  }

  isNewAccount({ createdAt }: Session): boolean {
    return createdAt !== undefined && Date.now() - createdAt < this.#newAccounts.hours * 3_600_000;
  }

  rulesFor(session: Session, { channel, text }: Draft, slowMode: number = 0): RateRule[] {
    let rules = this.#byChannel.get(channel) ?? this.#usual;
    if (slowMode > 0) {
      const rate = { burst: 1, perSecond: 1 / slowMode };
      rules = [...rules, [`slow:${slowMode}:${channel}`, rate, `${channel} is in slow mode`]];
    }
    if (this.isNewAccount(session)) {
      const name = channel === 'world' || channel === 'scene' ? 'world' : 'say';
      rules = [...rules, [`new:${name}`, this.#newAccounts[name], 'too many messages for a new account']];
    }
    const isLimited = text !== undefined && this.#repeatRate.burst > 0;
    const bucket = isLimited ? this.#repeats.bucketFor(session.player, text) : undefined;
    if (bucket === undefined) return rules;
    // There is a bucket for each text, so drop the full ones to bound their number.
    session.player.rateLimiter.dropFullBuckets();
    return [...rules, [bucket, this.#repeatRate, 'you have just said that']];
  }
}

/** Throws `rate_limited` unless every bucket has a token. It spends none. */
export function requireTokens({ player }: Session, rules: RateRule[], now: number): void {
  for (const [bucket, rate, cause] of rules) {
    const wait = player.rateLimiter.wait(bucket, rate, now);
    if (wait > 0) throw rateLimited(cause, wait);
  }
}
