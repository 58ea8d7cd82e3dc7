import type { Page, Problem } from '@earshot/protocol/rest';
import { type Input, OPERATIONS, type Operation, type Output } from './operations.ts';

const TIMEOUT_MS = 30_000;

export interface AdminOptions {
  /** The admin's address, such as `http://127.0.0.1:4701`. */
  url: string;
  key: string;
  /** How long a request may take; 30 s by default. */
  timeoutMs?: number;
}

export interface CallOptions {
  signal?: AbortSignal;
}

/** Why a request failed. After `unavailable`, a change may or may not have been made. */
export class AdminError extends Error {
  override readonly name: string = 'AdminError';
  readonly code: Problem['code'];
  /** The HTTP status; 0 if there was no answer. */
  readonly status: number;

  constructor(status: number, { code, message }: Problem, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.status = status;
  }
}

type Arguments<Name extends Operation> =
  Record<never, never> extends Input<Name>
    ? [input?: Input<Name>, options?: CallOptions]
    : [input: Input<Name>, options?: CallOptions];

type Listing = { [Name in Operation]: 'after' extends keyof Input<Name> ? Name : never }[Operation];
type ItemOf<Name extends Listing> = Output<Name> extends Page<infer Item> ? Item : never;

/** One method for each route, named as the route's operation id in `/docs`. */
export type Admin = { [Name in Operation]: (...args: Arguments<Name>) => Promise<Output<Name>> } & {
  /** Every item of a list, fetched a page at a time. */
  each<Name extends Listing>(list: Name, ...args: Arguments<Name>): AsyncGenerator<ItemOf<Name>>;
};

type Fields = Record<string, unknown>;

export function createAdmin(options: AdminOptions): Admin {
  if (!/^https?:\/\//.test(options.url)) throw new TypeError('url must start with http:// or https://');
  if (typeof options.key !== 'string' || options.key === '') throw new TypeError('key must be an admin key');
  const methods = Object.keys(OPERATIONS).map((name) => [
    name,
    (input?: Fields, callOptions?: CallOptions) => call(options, name as Operation, input, callOptions),
  ]);
  async function* each(list: Listing, input?: Fields, callOptions?: CallOptions): AsyncGenerator<unknown> {
    let after = input?.after;
    do {
      const page = (await call(options, list, { ...input, after }, callOptions)) as Page<unknown>;
      yield* page.items;
      after = page.next;
    } while (after !== null);
  }
  return { ...Object.fromEntries(methods), each };
}

async function call(
  { url, key, timeoutMs = TIMEOUT_MS }: AdminOptions,
  operation: Operation,
  input: Fields = {},
  { signal }: CallOptions = {},
): Promise<unknown> {
  const { method, target, body, type } = requestFor(operation, input);
  const headers = { authorization: `Bearer ${key}`, ...(type && { 'content-type': type }) };
  const either = AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]);
  let status = 0;
  let reply: unknown;
  try {
    const response = await fetch(url.replace(/\/+$/, '') + target, { method, headers, body, signal: either });
    status = response.status;
    if (response.ok && operation === 'downloadExport') return await response.blob();
    reply = status === 204 ? undefined : await response.json();
  } catch (cause) {
    signal?.throwIfAborted();
    const message = status === 0 ? `the admin at ${url} did not answer` : `${url} gave ${status} and no JSON`;
    throw new AdminError(status, { code: 'unavailable', message }, { cause });
  }
  if (status < 300) return reply;
  const { code = 'unavailable', message = `${url} gave ${status}` } = (reply ?? {}) as Partial<Problem>;
  throw new AdminError(status, { code, message });
}

function requestFor(
  operation: Operation,
  input: Fields,
): { method: string; target: string; body?: RequestInit['body']; type?: string } {
  const [method, template] = OPERATIONS[operation].split(' ') as [string, string];
  const { file, ...fields } = input;
  const query = new URLSearchParams();
  const path = template.replace(/:(\w+)/g, (_, name: string) => {
    const value = fields[name];
    if (typeof value !== 'string' || value === '') throw new AdminError(0, required(name));
    delete fields[name];
    if (value !== '.' && value !== '..') return encodeURIComponent(value.toWellFormed());
    // `fetch` would resolve these as it does in a file's path.
    query.set(`path.${name}`, value);
    return '-';
  });
  const targetOf = (): string => (query.size > 0 ? `${path}?${query}` : path);
  if (file === undefined && method !== 'GET' && method !== 'DELETE') {
    return { method, target: targetOf(), body: JSON.stringify(fields), type: 'application/json' };
  }
  for (const [name, value] of Object.entries(fields)) if (value !== undefined) query.set(name, String(value));
  return { method, target: targetOf(), ...(file !== undefined && { body: file as string, type: 'text/plain' }) };
}

function required(name: string): Problem {
  return { code: 'bad_request', message: `${name} must be a string that is not empty` };
}
