import { Refusal } from '@earshot/protocol';
import { type AuditEntry, auditRoutes, PAGE_SIZE } from '@earshot/protocol/rest';
import { AuditLog, type AuditTopic } from '@earshot/store/moderation/audit-log';
import type { FastifyRequest } from 'fastify';
import type { AdminParts, Api } from './api.ts';
import { callerOf, changesSomething } from './keys.ts';

/** What players read, what a filter lists, and what grants access. */
const UNRECORDED = new Set(['text', 'data', 'words', 'allow', 'secret', 'headers']);
const LIST_ITEMS = 20;

/** Names the player whom a change concerns, where the path and the body do not. */
export function concerns(request: FastifyRequest, player: string | undefined): void {
  request.setDecorator('concerns', player);
}

/** Records each change that succeeded, before its reply leaves. */
export function keepAudit(api: Api, { store, logger }: AdminParts): void {
  const log = new AuditLog(store);
  api.decorateRequest('concerns', undefined);
  api.addHook('onSend', async (request, reply) => {
    if (!changesSomething(request) || reply.statusCode >= 400) return;
    const change = changeIn(request);
    await log.record(change).catch(() => logger.warn({ change }, 'a change could not be written to the audit log'));
  });
  api.route({
    ...auditRoutes.listAudit,
    handler({ query: { after, limit = PAGE_SIZE, ...filters } }) {
      const [topic = 'all', another] = Object.entries(filters).map((filter) => filter.join(':') as AuditTopic);
      if (another) throw new Refusal('bad_request', 'give at most one of by, action and player');
      return log.page(topic, { after, limit });
    },
  });
}

function changeIn(request: FastifyRequest): Omit<AuditEntry, 'id' | 'at'> {
  const { method, query, body, routeOptions } = request;
  const route = routeOptions.url!;
  const params = request.params as Record<string, string>;
  const details = recordable({ ...(query as object), ...(Buffer.isBuffer(body) ? {} : (body as object)) }) as {
    player?: string;
  };
  const named = route.startsWith('/v1/players/:id') ? params.id : (params.player ?? details.player);
  const player = request.getDecorator<string | undefined>('concerns') ?? named;
  const action = routeOptions.schema?.operationId ?? `${method} ${route}`;
  return { by: callerOf(request).name, action, method, route, params, player, details };
}

function recordable(value: unknown, name?: string): unknown {
  // The rest of a URL is often a secret.
  if (name === 'url' && typeof value === 'string') return URL.canParse(value) ? new URL(value).origin : undefined;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const rest = value.length > LIST_ITEMS ? [`and ${value.length - LIST_ITEMS} more`] : [];
    return [...value.slice(0, LIST_ITEMS).map((item) => recordable(item)), ...rest];
  }
  const fields = Object.entries(value).filter(([field]) => !UNRECORDED.has(field));
  return Object.fromEntries(fields.map(([field, inner]) => [field, recordable(inner, field)]));
}
