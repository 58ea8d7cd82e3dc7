import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { CloseCode, FRAME_BYTES, Refusal, type Settings } from '@earshot/protocol';
import type { WebSocket } from 'ws';
import { Allowance, rateLimited } from '../players/allowance.ts';
import { Connection, type Host } from './connection.ts';

const HELLO_MS = 10_000;
const BEAT_MS = 250;
/** A stopping gateway closes this many a second, unless that would take longer than it is allowed. */
const CLOSES_PER_SECOND = 100;
const LAST_WORDS_MS = 2000;

interface Stranger {
  socket: Socket;
  since: number;
}

/** Every connection of a gateway: who may open one, the heartbeat that ends dead ones, and the orderly end of all. */
export class Connections {
  draining = false;
  readonly #settings: Settings;
  readonly #host: Host;
  readonly #all = new Set<Connection>();
  /** Those that have not signed in. */
  readonly #strangers = new Map<Connection, Stranger>();
  readonly #addresses = new Allowance();
  readonly #beatMs: number;
  readonly #timer: NodeJS.Timeout;

  constructor(settings: Settings, host: Host) {
    this.#settings = settings;
    this.#host = {
      ...host,
      ended: (connection) => {
        this.#all.delete(connection);
        this.#strangers.delete(connection);
        host.ended(connection);
      },
    };
    this.#beatMs = Math.min(BEAT_MS, settings.delivery.pingSeconds * 500);
    this.#timer = setInterval(() => this.#beat(), this.#beatMs).unref();
  }

  get size(): number {
    return this.#all.size;
  }

  backlog(): number {
    let bytes = 0;
    for (const { outbox } of this.#all) bytes += outbox.backlog;
    return bytes;
  }

  /** Why a client may not connect now, if it may not. */
  refusal(address: string): Refusal | undefined {
    const { connect, strangers } = this.#settings.limits;
    if (this.draining) return new Refusal('unavailable', 'this gateway is stopping');
    if (this.#strangers.size >= strangers) this.#watchStrangers(Date.now());
    if (this.#strangers.size >= strangers)
      return new Refusal('unavailable', 'too many connections have yet to say hello');
    const wait = this.#addresses.take(`from ${address}`, connect, Date.now());
    return wait > 0 ? rateLimited('too many connections from your address', wait) : undefined;
  }

  accept(webSocket: WebSocket, socket: Socket): void {
    const connection = new Connection(webSocket, socket, this.#host);
    this.#all.add(connection);
    this.#strangers.set(connection, { socket, since: Date.now() });
  }

  /** Sends everyone away a few at a time, so that they do not all arrive at another gateway at once. */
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
    for (const end = Date.now() + LAST_WORDS_MS; Date.now() < end; await sleep(10)) {
      if (this.#all.size === 0 && leaving.every(({ closed }) => closed)) break;
    }
    clearInterval(this.#timer);
  }

  #beat(): void {
    const now = Date.now();
    const beatsToPing = Math.ceil((this.#settings.delivery.pingSeconds * 1000) / this.#beatMs);
    this.#watchStrangers(now);
    this.#addresses.debts(now);
    for (const connection of this.#all) {
      connection.silence = connection.heard || connection.busy ? 0 : connection.silence + 1;
      connection.heard = false;
      if (connection.player && connection.player.expiresAt <= now)
        connection.close(CloseCode.tokenExpired, 'the token has expired');
      else if (connection.silence === beatsToPing) connection.outbox.ping('');
      else if (connection.silence >= 2 * beatsToPing) connection.terminate();
    }
  }

  #watchStrangers(now: number): void {
    for (const [connection, { socket, since }] of this.#strangers) {
      if (connection.player) this.#strangers.delete(connection);
      else if (now - since > HELLO_MS) connection.close(CloseCode.noHello, 'no hello in time');
      // Only a game server may send large frames, so a stranger is not left to fill memory with the start of one.
      else if (!connection.busy && socket.bytesRead > 4 * FRAME_BYTES) connection.terminate();
    }
  }
}
