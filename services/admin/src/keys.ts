import { createHash, timingSafeEqual } from 'node:crypto';
import { Refusal, type Settings } from '@earshot/protocol';
import { auditRoutes } from '@earshot/protocol/rest';
import type { FastifyRequest } from 'fastify';
import type { AdminParts, Api } from './api.ts';

export interface Caller {
  name: string;
  readOnly: boolean;
}

export function callerOf(request: FastifyRequest): Caller {
  return request.getDecorator<Caller>('caller');
}

export function changesSomething({ method }: FastifyRequest): boolean {
  return method !== 'GET' && method !== 'HEAD';
}

/** Checks the key before a byte of the body is read. */
export function requireKey(api: Api, { settings }: AdminParts): void {
  const keys = keysIn(settings);
  api.decorateRequest('caller', null);
  api.addHook('onRequest', async (request, reply) => {
    const given = digest(/^Bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '');
    // Digests have one length, and every key is compared, so the time taken tells nothing.
    const [key] = keys.filter((known) => timingSafeEqual(known.digest, given));
    reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
    if (!key) {
      const message = 'send an admin key as `Authorization: Bearer <key>`';
      return reply.code(401).header('www-authenticate', 'Bearer').send({ code: 'unauthorized', message });
    }
    request.setDecorator('caller', key.caller);
    if (key.caller.readOnly && changesSomething(request)) {
      throw new Refusal('forbidden', `the key ${key.caller.name} is read-only`);
    }
  });
  api.route({ ...auditRoutes.whoami, handler: async (request) => callerOf(request) });
}

function keysIn({ adminKey, adminKeys }: Settings): { caller: Caller; digest: Buffer }[] {
  const keys = [...(adminKey ? [{ name: 'admin', key: adminKey, readOnly: false }] : []), ...adminKeys];
  if (keys.length === 0) throw new Refusal('bad_request', 'set adminKey or adminKeys');
  return keys.map(({ name, key, readOnly }, at) => {
    const twin = keys.slice(0, at).find((other) => other.key === key);
    if (twin) throw new Refusal('bad_request', `the admin keys ${twin.name} and ${name} are the same`);
    if (!/^[!-~][ -~]*[!-~]$/.test(key)) {
      throw new Refusal('bad_request', `the admin key ${name} must be printable ASCII with no space at either end`);
    }
    return { caller: { name, readOnly }, digest: digest(key) };
  });
}

function digest(key: string): Buffer {
  return createHash('sha256').update(key).digest();
}
