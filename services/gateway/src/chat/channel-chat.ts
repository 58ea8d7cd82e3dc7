import { encodeMessage, Refusal, sequenceOf } from '@earshot/protocol';
import type { NewEntry, Store } from '@earshot/store';
import { isUnavailable } from '../errors.ts';
import type { Subscriptions } from '../logs/subscriptions.ts';
import type { OpOf } from '../sessions/handlers.ts';
import type { Session } from '../sessions/session.ts';
import type { Policy } from './policy.ts';
import { type OnMessageSent, resultOf, type SendResult } from './send-result.ts';

/** Speech on a logged channel. A message reaches everyone, its author too, through the channel's feed. */
export class ChannelChat {
  readonly #store: Store;
  readonly #subscriptions: Subscriptions;
  readonly #policy: Policy;
  readonly #onMessageSent: OnMessageSent;

  constructor(store: Store, subscriptions: Subscriptions, policy: Policy, onMessageSent: OnMessageSent) {
    this.#store = store;
    this.#subscriptions = subscriptions;
    this.#policy = policy;
    this.#onMessageSent = onMessageSent;
  }

  async say(session: Session, op: OpOf<'say'>): Promise<SendResult> {
    const { channels, idempotency, ids, logs, rosters } = this.#store;
    const { channel, key } = op;
    if (op.range !== undefined) throw new Refusal('bad_request', 'range is for the local channel only');
    if (key !== undefined) {
      await channels.requireType(channel);
      const earlier = await idempotency.lookUp(session.id, key);
      if (earlier) return resultOf(earlier);
    }
    const { log, settings, leader } = await this.#subscriptions.requireFeed(session, channel);
    const draft = { channel, text: op.text, preset: op.preset, data: op.data };
    const { text, preset, kind, data, typed, authorOnly, onSent } = await this.#policy.admit(session, draft, settings);
    try {
      const id = ids.next();
      const message = encodeMessage({ id, channel, speaker: session.speaker, text, preset, data });
      const check = channel === 'world' ? undefined : 'member';
      // If this pointer is lost, the log's own record of the key still stops a repeat on this channel.
      if (key !== undefined) idempotency.reserve(session.id, key, log).catch(() => {});
      const entry: NewEntry = {
        event: message.json,
        author: session.id,
        kind,
        check,
        authorOnly,
        typed,
        key,
        result: { id },
      };
      const outcome = await logs.append(log, settings, entry);
      if (typeof outcome === 'string') {
        if (key !== undefined) await idempotency.release(session.id, key);
        if (outcome === 'muted') throw await rosters.roles.mutedRefusal(channel, session.id);
        throw new Refusal('forbidden', `you are not in ${channel}`);
      }
      if (outcome.result.id !== id) return resultOf(outcome);
      if (!authorOnly) {
        this.#onMessageSent(message, outcome.cursor);
        onSent?.(id);
      }
      if (leader !== undefined && isEvidenceDue(outcome.cursor, settings.history)) {
        // The message has been sent whatever happens here, and the next copy takes what this one missed.
        await rosters.keepEvidence(channel).catch(() => {});
      }
      return { id, cursor: outcome.cursor };
    } catch (error) {
      // Only a failure that is not the speaker's doing is free.
      if (isUnavailable(error)) this.#policy.refund(session, draft, settings);
      throw error;
    }
  }
}

/** A team's log is copied as evidence four times before it turns over, going by the cursor's sequence number. */
function isEvidenceDue(cursor: string, capacity: number): boolean {
  return sequenceOf(cursor) % Math.ceil(Math.min(capacity, 1000) / 4) === 0;
}
