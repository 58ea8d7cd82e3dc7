import { type EncodedMessage, encodeMessage, type OpResult, type Rate, Refusal } from '@earshot/protocol';
import type { IdempotencyRecord, Store } from '@earshot/store';
import { isUnavailable } from '../errors.ts';
import type { Mailbox } from '../logs/mailbox.ts';
import type { Subscriptions } from '../logs/subscriptions.ts';
import type { OpOf } from '../sessions/handlers.ts';
import type { Session } from '../sessions/session.ts';
import { addressee } from './addressee.ts';
import type { Policy } from './policy.ts';
import type { OnMessageSent } from './send-result.ts';
import { requireWhisperBytes, spendWhisperBytes } from './whisper-bytes.ts';

type Result = OpResult<'whisper'>;

/** The `whisper` op. */
export class Whispers {
  readonly #store: Store;
  readonly #subscriptions: Subscriptions;
  readonly #policy: Policy;
  readonly #bytesRate: Rate;
  readonly #onMessageSent: OnMessageSent;

  constructor(
    store: Store,
    subscriptions: Subscriptions,
    policy: Policy,
    bytesRate: Rate,
    onMessageSent: OnMessageSent,
  ) {
    this.#store = store;
    this.#subscriptions = subscriptions;
    this.#policy = policy;
    this.#bytesRate = bytesRate;
    this.#onMessageSent = onMessageSent;
  }

  /**
   * A repeated key gets its first result. The write itself finds a repeat, which saves a round trip, so the key is
   * looked up only before the studio's hook is asked, and before the whisper is refused.
   */
  async whisper(session: Session, op: OpOf<'whisper'>): Promise<Result> {
    const { key } = op;
    if (key === undefined) return this.#send(session, op);
    if (this.#policy.asksHook) return (await this.#earlier(session, key)) ?? this.#send(session, op);
    try {
      return await this.#send(session, op);
    } catch (error) {
      const earlier = isUnavailable(error) ? undefined : await this.#earlier(session, key);
      if (!earlier) throw error;
      return earlier;
    }
  }

  async #earlier(session: Session, key: string): Promise<Result | undefined> {
    const record = await this.#store.idempotency.lookUp(session.id, key);
    return record && resultOf(record.result);
  }

  async #send(session: Session, op: OpOf<'whisper'>): Promise<Result> {
    const mailbox = this.#subscriptions.mailboxOf(session);
    const { log, settings } = mailbox;
    if (!session.isServer) this.#requireRoom(session, mailbox);
    const to = await addressee(this.#store, 'to', op.to, op.name);
    const draft = { channel: 'whisper', text: op.text, preset: op.preset, data: op.data, to };
    const { text, preset, kind, data, typed, authorOnly, onSent } = await this.#policy.admit(session, draft, settings);
    let message!: EncodedMessage;
    const eventWith = (id: string): string => {
      if (message?.id !== id)
        message = encodeMessage({ id, channel: 'whisper', speaker: session.speaker, text, preset, data, to });
      return message.json;
    };
    try {
      const id = this.#store.ids.next();
      const whisper = { id, to, eventWith, author: session.id, kind, typed, key: op.key, authorOnly };
      const sent = await this.#store.whispers.send(log, whisper, settings);
      if (sent.isRepeat) {
        this.#policy.refund(session, draft, settings);
      } else {
        spendWhisperBytes(session, this.#bytesRate, Buffer.byteLength(message.json + (typed ?? '')), sent.isNewContact);
        if (!authorOnly) {
          this.#onMessageSent(message);
          onSent?.(message.id);
        }
      }
      return resultOf(sent.result);
    } catch (error) {
      if (isUnavailable(error)) this.#policy.refund(session, draft, settings);
      throw error;
    }
  }

  #requireRoom(session: Session, { unconfirmed, settings }: Mailbox): void {
    requireWhisperBytes(session, this.#bytesRate);
    // The player's own copy would in the end push out a whisper that they have not read.
    if (unconfirmed >= 2 * settings.history) {
      throw new Refusal('full', 'you have too many whispers that your client has not confirmed');
    }
  }
}

/** The key may have been used for another kind of message, whose result has no `online`. */
function resultOf({ id, online = false }: IdempotencyRecord['result']): Result {
  return { id, online };
}
