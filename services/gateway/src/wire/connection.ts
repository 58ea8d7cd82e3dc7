import type { Socket } from 'node:net';
import { CloseCode, FRAME_BYTES, SERVER_FRAME_BYTES } from '@earshot/protocol';
import type { WebSocket } from 'ws';
import { Allowance } from '../players/allowance.ts';
import type { Player } from '../players/player.ts';
import type { Flusher } from './flusher.ts';
import type { Inbox } from './inbox.ts';
import { Outbox, type Outlet } from './outbox.ts';

/** Reading stops while this much waits behind a slow op. Each frame counts for a little more than its bytes. */
const BACKLOG_BYTES = 64 * 1024;
const FRAME_WEIGHT = 64;
const PARTING_BYTES = 4 * 1024 * 1024;
const SERVER_PATIENCE = 32 * 1024 * 1024;
/** Stands in for a ping or an unasked pong, so that those count against the limit on ops. */
const NO_OPS = Buffer.from('[]');

/** What a connection needs of its gateway. */
export interface Host {
  readonly inbox: Inbox;
  readonly flusher: Flusher;
  readonly outboxBytes: number;
  /** Runs a frame's ops. Never throws or rejects; a promise means that later frames must wait for it. */
  run(connection: Connection, frame: Buffer, binary: boolean): Promise<void> | undefined;
  /** The client has read everything up to the ping with this payload. */
  confirmed(player: Player, payload: string): void;
  closing(connection: Connection, code: CloseCode): void;
  /** Called once, and only when no op is running, so that clean-up never races with one. */
  ended(connection: Connection): void;
}

/** One WebSocket. Its frames take effect one at a time, in the order sent. */
export class Connection implements Outlet {
  readonly outbox: Outbox;
  readonly allowance: Allowance = new Allowance();
  readonly compresses: boolean;
  player: Player | undefined;
  /** Set by any sign of life, and cleared by the heartbeat. */
  heard = true;
  /** Heartbeats since the last sign of life. */
  silence = 0;
  /** Ops refused for their rate since the last rest. */
  excess = 0;
  readonly #webSocket: WebSocket;
  readonly #host: Host;
  /** Exists while an op is running. */
  #backlog: [frame: Buffer, binary: boolean][] | undefined;
  #backlogBytes = 0;
  #state: 'open' | 'hungUp' | 'dismissed' | 'ended' = 'open';

  constructor(webSocket: WebSocket, socket: Socket, host: Host) {
    this.#webSocket = webSocket;
    this.#host = host;
    this.compresses = webSocket.extensions !== '';
    this.outbox = new Outbox(socket, this, host.flusher);
    webSocket.on('message', (frame: Buffer, binary: boolean) => host.inbox.add(() => this.#receive(frame, binary)));
    webSocket.on('ping', (payload) => this.#answerPing(payload));
    webSocket.on('pong', (payload) => this.#notePong(payload));
    webSocket.on('close', () => {
      host.inbox.runAll();
      this.#stop('hungUp');
    });
  }

  get open(): boolean {
    return this.#webSocket.readyState === this.#webSocket.OPEN;
  }

  get closed(): boolean {
    return this.#webSocket.readyState === this.#webSocket.CLOSED;
  }

  /** Whether the gateway has closed it. Ops that a client sent before hanging up still run; these do not. */
  get dismissed(): boolean {
    return this.#state === 'dismissed' || this.#state === 'ended';
  }

  /** A client whose frames are not being read cannot be blamed for silence. */
  get busy(): boolean {
    return this.#backlog !== undefined;
  }

  get patience(): number {
    return this.player?.isServer ? Math.max(SERVER_PATIENCE, this.#host.outboxBytes) : this.#host.outboxBytes;
  }

  /** Sends what is waiting, then the close frame. */
  close(code: CloseCode, reason: string): void {
    if (code !== CloseCode.tooSlow) this.outbox.flush();
    if (this.open) this.#host.closing(this, code);
    // A close frame has room for 123 bytes of reason.
    this.#webSocket.close(code, reason.replace(/[^ -~]/g, '?').slice(0, 123));
    this.#stop('dismissed');
    this.#webSocket.resume();
  }

  terminate(): void {
    this.#webSocket.terminate();
    this.#stop('dismissed');
  }

  fellBehind(): void {
    this.close(CloseCode.tooSlow, 'too slow');
  }

  #receive(frame: Buffer, binary: boolean): void {
    this.heard = true;
    if (this.#state !== 'open') {
      // It is read only to find its close frame, which a flood must not be able to put off.
      this.#backlogBytes += frame.length + FRAME_WEIGHT;
      if (this.#backlogBytes > PARTING_BYTES) this.#webSocket.terminate();
      return;
    }
    if (this.#backlog) {
      this.#backlog.push([frame, binary]);
      this.#backlogBytes += frame.length + FRAME_WEIGHT;
      if (this.#backlogBytes > BACKLOG_BYTES) this.#webSocket.pause();
      return;
    }
    const running = this.#run(frame, binary);
    if (running) void this.#workThrough(running);
  }

  #run(frame: Buffer, binary: boolean): Promise<void> | undefined {
    const limit = this.player?.isServer ? SERVER_FRAME_BYTES : FRAME_BYTES;
    if (frame.length <= limit) return this.#host.run(this, frame, binary);
    this.close(CloseCode.frameTooBig, `a frame may hold ${limit} bytes`);
    return undefined;
  }

  async #workThrough(running: Promise<void>): Promise<void> {
    this.#backlog = [];
    await running;
    while (this.#backlog.length > 0 && !this.dismissed) {
      this.#backlogBytes = 0;
      for (const [frame, binary] of this.#backlog.splice(0)) {
        const next = this.dismissed ? undefined : this.#run(frame, binary);
        if (next) await next;
      }
    }
    this.#backlog = undefined;
    if (this.#webSocket.isPaused) this.#webSocket.resume();
    if (this.#state !== 'open') this.#end();
  }

  #answerPing(payload: Buffer): void {
    if (this.open && this.outbox.backlog < BACKLOG_BYTES && this.excess === 0) this.#webSocket.pong(payload);
    this.#receive(NO_OPS, false);
  }

  #notePong(payload: Buffer): void {
    this.heard = true;
    if (!this.outbox.takePong()) this.#receive(NO_OPS, false);
    else if (this.player && payload.length > 0) this.#host.confirmed(this.player, payload.toString('latin1'));
  }

  #stop(state: 'hungUp' | 'dismissed'): void {
    if (this.dismissed) return;
    this.#state = state;
    // Put off until the op that may have called this has returned.
    queueMicrotask(() => this.#backlog || this.#end());
  }

  #end(): void {
    if (this.#state === 'ended') return;
    this.#state = 'ended';
    this.#host.ended(this);
    this.outbox.close();
  }
}
