import { writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { ServerEvent } from '@earshot/protocol';
import type { Flusher } from './flusher.ts';

const GONE = -1;

type HandledSocket = Socket & { _handle?: { fd: number } | null };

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
  /** This outbox's list in `EventLists`. Another connection gets the number after `close`. */
  list: number;
  #ping: string | undefined;
  #pongsDue = 0;
  /** Negative on Windows, where sockets have none. */
  readonly #descriptor: number;
  readonly #socket: HandledSocket;
  readonly #outlet: Outlet;
  readonly #flusher: Flusher;

  constructor(socket: Socket, outlet: Outlet, flusher: Flusher) {
    this.#socket = socket;
    this.#outlet = outlet;
    this.#flusher = flusher;
    this.#descriptor = this.#socket._handle?.fd ?? -1;
    this.list = flusher.attach(this);
  }

  /** Bytes that the client has yet to take, beyond what the kernel holds. */
  get backlog(): number {
    return this.list === GONE ? 0 : this.#flusher.lists.bytes(this.list) + this.#socket.writableLength;
  }

  /** One event or several with commas between, at most `ITEM_BYTES` for a player. The bytes must not change afterwards. */
  push(events: Uint8Array): void {
    if (this.list !== GONE) this.#flusher.lists.add(events, this.list);
  }

  send(event: ServerEvent): void {
    this.push(Buffer.from(JSON.stringify(event)));
  }

  /** Sends a ping right behind the waiting events. Its pong shows that the client has read them. */
  ping(payload: string): void {
    this.#ping = payload || this.#ping || '';
    if (this.list !== GONE && this.#flusher.lists.bytes(this.list) === 0) this.#flusher.enqueue(this.list);
  }

  /** Whether a pong was asked for. */
  takePong(): boolean {
    return this.#pongsDue > 0 && this.#pongsDue-- > 0;
  }

  /** Everything that waits goes out in one write. */
  flush(): void {
    if (this.list === GONE) return;
    const { framer, meters } = this.#flusher;
    const socket = this.#socket;
    framer.frame(this.list, this.#outlet.compresses, this.#ping);
    if (this.#ping !== undefined) this.#pongsDue++;
    this.#ping = undefined;
    // Once a socket has lost its handle, its descriptor may already be someone else's.
    if (framer.length === 0 || !socket._handle || !this.#outlet.open) return;

    const behind = socket.writableLength;
    if (behind > 0 && behind > this.#outlet.patience) {
      this.#outlet.fellBehind();
      return;
    }
    const written = behind === 0 && this.#descriptor >= 0 ? tryWrite(this.#descriptor, framer.bytes, framer.length) : 0;
    if (written < framer.length) socket.write(framer.keep(written));
    meters.writes++;
    meters.bytesSent += framer.length;
  }

  close(): void {
    this.#flusher.detach(this.list);
    this.list = GONE;
  }
}

/**
 * Writes what the kernel takes at once. Node's stream costs half as much again as the system call, so it is given only
 * the rest, and with it every wait and every error.
 */
function tryWrite(descriptor: number, bytes: Buffer, length: number): number {
  try {
    return writeSync(descriptor, bytes, 0, length);
  } catch {
    return 0;
  }
}
