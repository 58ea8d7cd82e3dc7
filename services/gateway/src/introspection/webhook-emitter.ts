import { setTimeout as sleep } from 'node:timers/promises';
import type { EncodedMessage, WebhookEventType } from '@earshot/protocol';
import type { PlayerRecord, Store } from '@earshot/store';
import { deliveryOf, type WebhookRow, webhookTable } from '@earshot/store/webhooks/events';
import { type Delivery, WebhookOutbox } from '@earshot/store/webhooks/outbox';
import type { Logger } from 'pino';
import { logUnlessUnavailable } from '../errors.ts';
import type { Session, SessionListener } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** The most that is buffered for one webhook while Redis is down or slow. Later events are dropped and counted. */
const MAX_BUFFERED_CHARACTERS = 4 * 2 ** 20;
const BATCH = 250;
const BATCH_WAIT_MS = 50;
const RETRY_MS = 500;

interface Pending {
  webhook: string;
  deliveries: Delivery[];
  characters: number;
  dropped: number;
  sending: Promise<void> | undefined;
}

/** Emits a gateway's webhook events. Nothing waits for it, and an event that no webhook wants is not even built. */
export class WebhookEmitter implements SessionListener {
  readonly #store: Store;
  readonly #logger: Logger;
  readonly #outbox: WebhookOutbox;
  #pending = new Map<string, Pending>();
  #byEvent = new Map<WebhookEventType, Pending[]>();
  #closing = false;
  #unwatch: (() => void) | undefined;

  constructor(store: Store, sessions: Sessions, logger: Logger) {
    sessions.addListener(this);
    this.#store = store;
    this.#logger = logger;
    this.#outbox = new WebhookOutbox(store);
  }

  async start(): Promise<void> {
    this.#unwatch = await webhookTable(this.#store).watch((rows) => this.#setWebhooks(rows));
  }

  /** Writes the buffered events to Redis, if it is reachable. */
  async close(): Promise<void> {
    this.#closing = true;
    this.#unwatch?.();
    await Promise.all([...this.#pending.values()].map(({ sending }) => sending));
  }

  presenceChanged({ id, isServer }: Session, record: PlayerRecord, change: 'online' | 'offline'): void {
    if (!isServer) this.#emitPresence(change === 'online' ? 'player.connected' : 'player.disconnected', id, record);
  }

  /** For each player of a gateway that died. */
  readonly wentOffline = (player: string, record: PlayerRecord): void => {
    this.#emitPresence('player.disconnected', player, record);
  };

  messageSent({ channel, json }: EncodedMessage, cursor?: string): void {
    const type = channel === 'whisper' ? 'whisper.sent' : 'message.sent';
    if (this.#byEvent.has(type)) this.#emit(type, cursor ? `${json.slice(0, -1)},"cursor":"${cursor}"}` : json);
  }

  #emitPresence(type: WebhookEventType, player: string, { name, generation }: PlayerRecord): void {
    if (this.#byEvent.has(type)) this.#emit(type, JSON.stringify({ player, name, connection: generation }));
  }

  #emit(type: WebhookEventType, data: string): void {
    const delivery = deliveryOf(this.#store, type, data);
    for (const pending of this.#byEvent.get(type)!) {
      if (pending.characters < MAX_BUFFERED_CHARACTERS) {
        pending.deliveries.push(delivery);
        pending.characters += delivery.body.length;
      } else if (pending.dropped++ === 0) {
        this.#logger.warn({ webhook: pending.webhook }, 'webhook events are being dropped: Redis is not taking them');
      }
      pending.sending ??= this.#send(pending);
    }
  }

  async #send(pending: Pending): Promise<void> {
    while (pending.deliveries.length > 0 || pending.dropped > 0) {
      if (pending.deliveries.length < BATCH) await sleep(BATCH_WAIT_MS);
      const [batch, dropped] = [pending.deliveries.slice(0, BATCH), pending.dropped];
      try {
        await this.#outbox.push(pending.webhook, batch, dropped);
        for (const { body } of pending.deliveries.splice(0, batch.length)) pending.characters -= body.length;
        pending.dropped -= dropped;
      } catch (error) {
        logUnlessUnavailable(this.#logger, 'could not emit webhook events')(error);
        if (this.#closing || !this.#pending.has(pending.webhook)) break;
        await sleep(RETRY_MS);
      }
    }
    pending.sending = undefined;
  }

  #setWebhooks(rows: Map<string, WebhookRow>): void {
    const before = this.#pending;
    this.#pending = new Map();
    this.#byEvent = new Map();
    for (const [webhook, { events }] of rows) {
      const pending = before.get(webhook) ?? { webhook, deliveries: [], characters: 0, dropped: 0, sending: undefined };
      this.#pending.set(webhook, pending);
      for (const type of events) this.#byEvent.set(type, [...(this.#byEvent.get(type) ?? []), pending]);
    }
  }
}
