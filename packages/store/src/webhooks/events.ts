import type { WebhookEventType } from '@earshot/protocol';
import { CHUNK_SIZE } from '../chunks.ts';
import type { StoreCore } from '../store-core.ts';
import type { WatchedTable } from '../tables/watched-table.ts';
import { type Delivery, type OutboxKind, WebhookOutbox } from './outbox.ts';

export interface WebhookRow {
  url: string;
  events: WebhookEventType[];
  secret: string;
  /** Events are kept, but not sent. */
  paused: boolean;
  timeoutMs: number;
  attempts: number;
  createdAt: number;
}

export function webhookTable(store: StoreCore): WatchedTable<WebhookRow> {
  return store.table('webhooks');
}

export interface WebhookEvent extends Delivery {
  type: WebhookEventType;
}

/** `data` is already JSON. */
export function deliveryOf(store: StoreCore, type: WebhookEventType, data: string): Delivery {
  return { id: `evt_${store.ids.next()}`, body: bodyOf(type, data, Date.now()) };
}

export function bodyOf(type: WebhookEventType, data: string, at: number): string {
  return `{"type":"${type}","timestamp":"${new Date(at).toISOString()}","data":${data}}`;
}

/** Puts events in the outboxes of the webhooks that want them. It needs no start or stop, and does not load BullMQ. */
export class WebhookEvents {
  readonly #store: StoreCore;
  readonly #outbox: WebhookOutbox;

  /** Use `traffic` for events that players can cause in numbers, so that they cannot crowd out reports and sanctions. */
  constructor(store: StoreCore, kind: OutboxKind = 'occasional') {
    this.#store = store;
    this.#outbox = new WebhookOutbox(store, kind);
  }

  /**
   * Resolves once Redis holds the event for each webhook that wants it. Erasure finds the events of a player by the
   * fields `player`, `from`, `reporter`, `friend` and `actor`, at any depth of `data`.
   */
  async emit(type: WebhookEventType, data: object): Promise<void> {
    const webhooks = await webhookTable(this.#store).all();
    await this.push(webhooks, [{ type, ...deliveryOf(this.#store, type, JSON.stringify(data)) }]);
  }

  /** Like `emit`, for a caller that has read the webhooks and chosen the events' ids. */
  async push(webhooks: Map<string, WebhookRow>, events: WebhookEvent[]): Promise<void> {
    const pushWanted = async ([webhook, row]: [string, WebhookRow]): Promise<void> => {
      const wanted = events.filter(({ type }) => row.events.includes(type));
      for (let at = 0; at < wanted.length; at += CHUNK_SIZE) {
        await this.#outbox.push(webhook, wanted.slice(at, at + CHUNK_SIZE));
      }
    };
    await Promise.all([...webhooks].map(pushWanted));
  }
}
