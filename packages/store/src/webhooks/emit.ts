import type { WebhookEventType } from '@earshot/protocol';
import type { Logger } from 'pino';
import type { Store } from '../store.ts';
import { WebhookEvents } from './events.ts';
import type { OutboxKind } from './outbox.ts';

export type EmitWebhook = (type: WebhookEventType, data: object) => Promise<void>;

/** Emits events for changes that are already made. It logs a failure instead of throwing: the change stands anyway. */
export function webhookEmitter(store: Store, logger: Logger, kind?: OutboxKind): EmitWebhook {
  const events = new WebhookEvents(store, kind);
  return (type, data) => events.emit(type, data).catch(() => logger.warn({ type }, 'a webhook event was lost'));
}
