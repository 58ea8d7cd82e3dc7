import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { CloseCode, Refusal, type Settings } from '@earshot/protocol';
import type { WebSocket } from 'ws';
import { Addresses } from './addresses.ts';
import { Budget } from './budget.ts';
import { Connection, type ConnectionHandlers } from './connection.ts';
import { rateLimited } from './rate-limiter.ts';

const HELLO_MS = 10_000;
const BEAT_MS = 250;
/** A stopping gateway closes this many connections a second, or more if `delivery.drainSeconds` requires it. */
const CLOSES_PER_SECOND = 100;
const CLOSE_GRACE_MS = 2000;
/** The default of `limits.ops.perSecond`. */
const DEFAULT_OPS_PER_SECOND = 60;

/** All of a gateway's connections: admits new ones, ends dead ones with a heartbeat, and drains them at shutdown. */
export class Connections {
  draining = false;
  readonly addresses: Addresses;
  readonly #settings: Settings;
  readonly #handlers: ConnectionHandlers;
  readonly #all = new Set<Connection>();
  /** Those that have not signed in, and when each was opened. */
  readonly #unauthenticated = new Map<Connection, number>();
  readonly #beatMs: number;
  readonly #timer: NodeJS.Timeout;

  constructor(settings: Settings, handlers: ConnectionHandlers) {
    this.#settings = settings;
    this.addresses = new Addresses(settings.limits.connect);
    this.#handlers = {
      ...handlers,
      ended: (connection) => {
        this.#all.delete(connection);
        this.#unauthenticated.delete(connection);
        handlers.ended(connection);
      },
    };
    this.#beatMs = Math.min(BEAT_MS, settings.delivery.pingSeconds * 500);
    this.#timer = setInterval(() => this.#heartbeat(), this.#beatMs).unref();
  }

  get size(): number {
    return this.#all.size;
  }

  backlog(): number {
    let bytes = 0;
    for (const { outbox } of this.#all) bytes += outbox.backlog;
    return bytes;
  }

  /** Returns the error that refuses a new connection, or undefined to accept it. */
  refusal(address: string): Refusal | undefined {
    const { strangers } = this.#settings.limits;
    if (this.draining) return new Refusal('unavailable', 'this gateway is stopping');
    if (this.#unauthenticated.size >= strangers) this.#checkUnauthenticated();
    if (this.#unauthenticated.size >= strangers)
      return new Refusal('unavailable', 'too many connections have yet to say hello');
    const wait = this.addresses.takeConnection(address);
    return wait > 0 ? rateLimited('too many connections from your address', wait) : undefined;
  }

  accept(webSocket: WebSocket, request: IncomingMessage, address: string): void {
    const client = {
      webSocket,
      socket: request.socket,
      windowBits: webSocket.extensions === '' ? 0 : windowBitsOf(request),
      budget: new Budget(this.#settings.limits.ops.perSecond / DEFAULT_OPS_PER_SECOND),
      addressBudget: this.addresses.budgetOf(address),
    };
    const connection = new Connection(client, this.#handlers);
    this.#all.add(connection);
    this.#unauthenticated.set(connection, performance.now());
  }

  /** Closes connections a few at a time, so that their clients do not all arrive at another gateway at once. */
  async drain(): Promise<void> {
    this.draining = true;
    const leaving = [...this.#all];
    const spreadMs = 1000 * Math.min(this.#settings.delivery.drainSeconds, leaving.length / CLOSES_PER_SECOND);
    const began = performance.now();
    for (const [i, connection] of leaving.entries()) {
      const early = began + (spreadMs * i) / leaving.length - performance.now();
      if (early > 5) await sleep(early);
      connection.close(CloseCode.restarting, 'restarting');
    }
    for (const end = Date.now() + CLOSE_GRACE_MS; Date.now() < end; await sleep(10)) {
      if (this.#all.size === 0 && leaving.every(({ closed }) => closed)) break;
    }
    clearInterval(this.#timer);
  }

  #heartbeat(): void {
    const now = Date.now();
    const beatsToPing = Math.ceil((this.#settings.delivery.pingSeconds * 1000) / this.#beatMs);
    this.#checkUnauthenticated();
    this.addresses.forgetIdle(new Set(Array.from(this.#unauthenticated.keys(), ({ addressBudget }) => addressBudget)));
    for (const connection of this.#all) {
      connection.beat();
      if ((connection.expiresAt ?? Infinity) <= now) connection.close(CloseCode.tokenExpired, 'the token has expired');
      else if (connection.silentBeats === beatsToPing) connection.outbox.ping('');
      else if (connection.silentBeats >= 2 * beatsToPing) connection.terminate();
    }
  }

  #checkUnauthenticated(): void {
    const now = performance.now();
    for (const [connection, since] of this.#unauthenticated) {
      if (!connection.addressBudget) this.#unauthenticated.delete(connection);
      else if (now - since > HELLO_MS && connection.expiresAt === undefined)
        connection.close(CloseCode.noHello, 'no hello in time');
    }
  }
}

/** The smallest deflate window in the client's offers, which is valid whichever offer `ws` accepted. */
function windowBitsOf({ headers }: IncomingMessage): number {
  const asked = (headers['sec-websocket-extensions'] ?? '').matchAll(/server_max_window_bits="?([\d\\]+)/g);
  return Math.min(15, ...Array.from(asked, ([, bits]) => Number(bits!.replaceAll('\\', ''))));
}
