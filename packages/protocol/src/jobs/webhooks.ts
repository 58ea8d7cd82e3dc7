import Type, { type Static } from 'typebox';
import { NO_CONTENT, Page, paging, route, routeGroup, strict, Time } from '../rest/route.ts';
import { afterId, byId, MadeId } from './ids.ts';
import { WEBHOOK_EVENTS } from './webhook-events.ts';

export const WEBHOOK_DEFAULTS = { paused: false, timeoutMs: 10_000, attempts: 30 };

const fields = {
  url: Type.String({
    maxLength: 2048,
    pattern: '^https?://\\S+$',
    title: 'an http or https URL',
    description: 'Only a full key is shown more than its origin.',
  }),
  events: Type.Array(Type.Enum(WEBHOOK_EVENTS), { minItems: 1, uniqueItems: true }),
  paused: Type.Boolean({ description: 'Events are kept, but not sent.' }),
  timeoutMs: Type.Integer({ minimum: 100, maximum: 30_000, description: 'For each attempt; 10,000 unless given.' }),
  attempts: Type.Integer({
    minimum: 1,
    maximum: 1000,
    description: 'How many attempts a delivery gets. The default, 30, takes about two hours.',
  }),
};
const changes = Type.Partial(Type.Object(fields)).properties;
const count = (description: string): Type.TInteger => Type.Integer({ description });

export const Webhook = Type.Object({ id: MadeId, ...fields, createdAt: Time });
export type Webhook = Static<typeof Webhook>;

export const WebhookCounts = Type.Object({
  waiting: count('Not yet sent, or being sent.'),
  retrying: count('Due for another attempt.'),
  failed: count('Given up; these can be replayed.'),
  dropped: count('Lost to a full backlog since the webhook was made.'),
});
export type WebhookCounts = Static<typeof WebhookCounts>;

export const DeliveryError = Type.Object(
  { message: Type.String(), at: Time, willRetry: Type.Boolean() },
  { description: 'The last failed attempt of a delivery that is retrying or, if none is, was given up.' },
);
export type DeliveryError = Static<typeof DeliveryError>;

export const FailedDelivery = Type.Object({
  id: Type.String({ description: 'Its `webhook-id`.' }),
  event: Type.Object({ type: Type.Enum(WEBHOOK_EVENTS), timestamp: Type.String(), data: Type.Unknown() }),
  attempts: Type.Integer(),
  failedAt: Time,
  error: Type.String({ description: 'Why the last attempt failed.' }),
});
export type FailedDelivery = Static<typeof FailedDelivery>;

export const webhookRoutes = routeGroup('Webhooks', {
  createWebhook: route('POST', '/v1/webhooks', {
    summary: 'Adds a webhook. Only this reply shows its secret.',
    needs: 'full',
    body: strict({ ...changes, url: fields.url, events: fields.events }),
    response: { 201: Type.Object({ ...Webhook.properties, secret: Type.String() }) },
  }),
  listWebhooks: route('GET', '/v1/webhooks', {
    summary: 'Lists the webhooks, oldest first.',
    needs: 'read-only',
    querystring: strict({ ...paging, after: afterId }),
    response: { 200: Page(Webhook) },
  }),
  getWebhook: route('GET', '/v1/webhooks/:id', {
    summary: 'Shows a webhook, and how many of its events are at each stage.',
    needs: 'read-only',
    params: byId,
    response: {
      200: Type.Object({ ...Webhook.properties, counts: WebhookCounts, lastError: Type.Optional(DeliveryError) }),
    },
  }),
  updateWebhook: route('PATCH', '/v1/webhooks/:id', {
    summary: 'Changes a webhook. Events that still wait go to the new URL.',
    needs: 'full',
    params: byId,
    body: strict(changes),
    response: { 200: Webhook },
  }),
  deleteWebhook: route('DELETE', '/v1/webhooks/:id', {
    summary: 'Deletes a webhook with its waiting and failed events.',
    needs: 'full',
    params: byId,
    response: NO_CONTENT,
  }),
  listFailedDeliveries: route('GET', '/v1/webhooks/:id/failed', {
    summary: 'Lists the deliveries that were given up, latest first.',
    needs: 'full',
    params: byId,
    querystring: strict({
      ...paging,
      after: Type.Optional(Type.String({ pattern: '^\\d{1,6}$', title: 'the `next` of the page before' })),
    }),
    response: { 200: Page(FailedDelivery) },
  }),
  retryDeliveries: route('POST', '/v1/webhooks/:id/retry', {
    summary: 'Makes the next attempt of every retrying delivery now, even during a `Retry-After`.',
    needs: 'full',
    params: byId,
    response: { 200: Type.Object({ retried: Type.Integer() }) },
  }),
  replayDeliveries: route('POST', '/v1/webhooks/:id/replay', {
    summary: 'Sends failed deliveries again, under the same `webhook-id`.',
    needs: 'full',
    params: byId,
    body: strict({ delivery: Type.Optional(Type.String({ maxLength: 64, description: 'Without it, all of them.' })) }),
    response: { 200: Type.Object({ replayed: Type.Integer() }) },
  }),
});
