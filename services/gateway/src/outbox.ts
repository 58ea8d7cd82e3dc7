import type { Socket } from 'node:net';
import type { ServerEvent } from '@earshot/protocol';
import type { Flusher } from './flusher.ts';

/** What an outbox needs of its connection. */
export interface Outlet {
  readonly open: boolean;
  readonly compresses: boolean;
  /** How many bytes the client may fall behind. */
  readonly patience: number;
  fellBehind(): void;
}

/** The events that wait for one socket. It holds references to bytes that were encoded once for all recipients. */
export class Outbox {
  /** When the oldest waiting event came, by the flusher's clock. */
  since = 0;
  #items: Uint8Array[] = [];
  #bytes = 0;
  #queued = false;
  #ping: string | undefined;
  #pongsDue = 0;
  readonly #socket: Socket;
  readonly #outlet: Outlet;
  readonly #flusher: Flusher;

  constructor(socket: Socket, outlet: Outlet, flusher: Flusher) {
    this.#socket = socket;
    this.#outlet = outlet;
    this.#flusher = flusher;
  }

  /** Bytes that the client has yet to take, beyond what the kernel holds. */
  get backlog(): number {
    return this.#bytes + this.#socket.writableLength;
  }

  /** One event or several with commas between, at most `ITEM_BYTES` for a player. The bytes must not change afterwards. */
  push(events: Uint8Array): void {
    this.#items.push(events);
    this.#bytes += events.length;
    if (!this.#queued) this.#enqueue();
  }

  send(event: ServerEvent): void {
    this.push(Buffer.from(JSON.stringify(event)));
  }

  /** Sends a ping right behind the waiting events. Its pong shows that the client has read them. */
  ping(payload: string): void {
    this.#ping = payload || this.#ping || '';
    if (!this.#queued) this.#enqueue();
  }

  /** Whether a pong was asked for. */
  takePong(): boolean {
    return this.#pongsDue > 0 && this.#pongsDue-- > 0;
  }

  /** Everything that waits goes out in one write. */
  flush(): void {
    const items = this.#items;
    const bytes = this.#bytes;
    const ping = this.#ping;
    this.#items = [];
    this.#bytes = 0;
    this.#ping = undefined;
    this.#queued = false;
    if (!this.#outlet.open || (bytes === 0 && ping === undefined)) return;

    const socket = this.#socket;
    const behind = socket.writableLength;
    if (behind > this.#outlet.patience) {
      this.#outlet.fellBehind();
      return;
    }
    const { framer } = this.#flusher;
    const frames = framer.frame(items, bytes, this.#outlet.compresses, ping);
    socket.write(behind > 0 ? Buffer.from(frames) : frames);
    if (behind === 0 && socket.writableLength > 0) framer.surrender();
    if (ping !== undefined) this.#pongsDue++;
    this.#flusher.wrote(frames.length);
  }

  #enqueue(): void {
    this.#queued = true;
    this.#flusher.enqueue(this);
  }
}
