import type { Socket } from 'node:net';
import { CloseCode, FRAME_BYTES, SERVER_FRAME_BYTES } from '@earshot/protocol';
import { BINARY_PROTOCOL } from '@earshot/protocol/binary';
import type { WebSocket } from 'ws';
import type { Budget } from './budget.ts';
import type { Flusher } from './flusher.ts';
import type { Inbox } from './inbox.ts';
import { Outbox, type OutboxSocket } from './outbox.ts';
import { PRICES } from './prices.ts';

/** Reading pauses while this many bytes wait behind a slow op. */
const BACKLOG_BYTES = 64 * 1024;
/** Added to each waiting frame's length, so that empty frames count too. */
const FRAME_OVERHEAD_BYTES = 64;
const SERVER_BUFFERED_BYTES = 32 * 1024 * 1024;
/** The most work that a connection may cause before it signs in, and again after it starts to close. */
const UNOWNED_MICROS = 25_000;
/** After the gateway stops reading a closing socket, the client has this long to get the close frame. */
const CLOSE_GRACE_MS = 2000;
/** Resuming a throttled client costs time too, so a pause lasts at least this long. */
const SHORTEST_PAUSE_MS = 50;
/** Small charges are added up to this much first, so that most ops read neither the budget nor the clock. */
const CHARGE_STEP_MICROS = 4000;
/**
 * A pong costs both ends about as much as the whisper that it confirms. So after a burst of five, a client is asked
 * once in 16 heartbeats (4 s), and when no whisper has come for 4.
 */
const BEATS_PER_PING = 16;
const QUIET_BEATS = 4;
const MAX_SAVED_BEATS = 5 * BEATS_PER_PING;
/** Run in place of a ping or an unsolicited pong, so that those are charged like any other frame. */
const NO_OPS = Buffer.from('[]');

/** What the gateway provides to each connection. */
export interface ConnectionHandlers {
  readonly inbox: Inbox;
  readonly flusher: Flusher;
  readonly outboxBytes: number;
  /** Runs a frame's ops. Never throws or rejects; a promise means that later frames must wait for it. */
  run(connection: Connection, frame: Buffer, binary: boolean): Promise<void> | undefined;
  /** The client has read everything up to the ping with this payload. */
  pongReceived(connection: Connection, payload: string): void;
  closing(connection: Connection, code: CloseCode): void;
  /** Called once, and only when no op is running, so that clean-up never races with one. */
  ended(connection: Connection): void;
}

export interface Client {
  webSocket: WebSocket;
  socket: Socket;
  /** The largest deflate window that the client takes, as a power of two; 0 without compression. */
  windowBits: number;
  budget: Budget;
  addressBudget: Budget;
}

/** One WebSocket. Its frames take effect one at a time, in the order sent. */
export class Connection implements OutboxSocket {
  /** Rare events have listeners that all connections share, which saves three closures for each. */
  static readonly #byWebSocket = new WeakMap<WebSocket, Connection>();
  readonly outbox: Outbox;
  readonly budget: Budget;
  readonly windowBits: number;
  readonly isBinary: boolean;
  /** Until the client has signed in, its work is charged to its IP address. */
  addressBudget: Budget | undefined;
  /** When the client's token expires, in ms since 1970; undefined until it has shown one. */
  expiresAt: number | undefined;
  /** A trusted client, which is a game server, may send larger frames and has no budget. */
  isTrusted = false;
  /** The client cannot read the close codes 1012 and 1013, and gets 4012 and 4013. */
  usesPrivateCloseCodes = false;
  /** Heartbeats since the last sign of life. */
  silentBeats = 0;
  /** Ops refused in a row: for their rate, or for any cause before `hello`. */
  refusedOps = 0;
  readonly #webSocket: WebSocket;
  readonly #handlers: ConnectionHandlers;
  /** Exists while an op is running. */
  #backlog: [frame: Buffer, binary: boolean][] | undefined;
  #backlogBytes = 0;
  #state: 'open' | 'hungUp' | 'closedByServer' | 'ended' = 'open';
  /** Set by any sign of life, and cleared by the heartbeat. */
  #isAlive = true;
  #isOverdrawn = false;
  /** Work that no player's budget covers: from before the sign-in, or from after the close began. */
  #unownedMicros = 0;
  #pendingMicros = 0;
  #endPause: (() => void) | undefined;
  /** Ops that run beside the backlog. */
  #queuedOps = 0;
  #savedBeats = MAX_SAVED_BEATS;
  /** The payload of a ping that waits, and for how many heartbeats it has. */
  #heldPing: string | undefined;
  #heldBeats = 0;

  constructor({ webSocket, socket, windowBits, budget, addressBudget }: Client, handlers: ConnectionHandlers) {
    this.#webSocket = webSocket;
    this.#handlers = handlers;
    this.windowBits = windowBits;
    this.isBinary = webSocket.protocol === BINARY_PROTOCOL;
    this.budget = budget;
    this.addressBudget = addressBudget;
    this.outbox = new Outbox(socket, this, handlers.flusher);
    this.charge(PRICES.connection);
    socket.on('data', (chunk: Buffer) => this.#chargeRead(chunk.length));
    webSocket.on('message', (frame: Buffer, binary: boolean) => handlers.inbox.add(() => this.#receive(frame, binary)));
    Connection.#byWebSocket.set(webSocket, this);
    webSocket.on('ping', Connection.#onPing).on('pong', Connection.#onPong).on('close', Connection.#onClose);
  }

  static readonly #onPing = function (this: WebSocket, payload: Buffer): void {
    Connection.#byWebSocket.get(this)!.#answerPing(payload);
  };

  static readonly #onPong = function (this: WebSocket, payload: Buffer): void {
    Connection.#byWebSocket.get(this)!.#receivePong(payload);
  };

  static readonly #onClose = function (this: WebSocket): void {
    const connection = Connection.#byWebSocket.get(this)!;
    connection.#handlers.inbox.runAll();
    connection.#stop('hungUp');
  };

  get open(): boolean {
    return this.#webSocket.readyState === this.#webSocket.OPEN;
  }

  get closed(): boolean {
    return this.#webSocket.readyState === this.#webSocket.CLOSED;
  }

  /** Whether the gateway has closed it. Ops that a client sent before hanging up still run; these do not. */
  get closedByServer(): boolean {
    return this.#state === 'closedByServer' || this.#state === 'ended';
  }

  get maxBufferedBytes(): number {
    return this.isTrusted ? Math.max(SERVER_BUFFERED_BYTES, this.#handlers.outboxBytes) : this.#handlers.outboxBytes;
  }

  /** Counts work against the client's budget. A trusted client has none. */
  charge(micros: number): void {
    if (this.addressBudget) {
      this.addressBudget.charge(micros);
      this.#unownedMicros += micros;
    } else if (!this.isTrusted) {
      // A whole number is stored in the object itself, and a fraction elsewhere.
      this.#pendingMicros += Math.ceil(micros);
      if (this.#pendingMicros >= CHARGE_STEP_MICROS) this.#chargePending();
    }
  }

  /** Moves the work charged so far from the address's budget to the player's. */
  signedIn(): void {
    const micros = this.#unownedMicros;
    this.addressBudget?.refund(micros);
    this.addressBudget = undefined;
    this.#unownedMicros = 0;
    this.charge(micros);
  }

  /** If the budget is overdrawn, stops reading, and returns a promise that the next op must wait for. */
  throttle(): Promise<void> | undefined {
    if (!this.#isOverdrawn || this.closedByServer) return undefined;
    this.#isOverdrawn = false;
    if (!this.open) return void this.terminate();
    this.#handlers.flusher.metrics.throttles++;
    this.#webSocket.pause();
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, this.budget.waitMs + SHORTEST_PAUSE_MS);
      this.#endPause = () => resolve(void clearTimeout(timer));
    });
  }

  /** Sends a ping with this payload, whose pong shows that the client has read the events so far. It may wait, unless urgent. */
  askToConfirm(payload: string, isUrgent: boolean): void {
    const isDue = isUrgent || this.#savedBeats >= BEATS_PER_PING;
    this.#heldPing = isDue ? undefined : payload;
    this.#heldBeats = 0;
    if (!isDue) return;
    this.#savedBeats = Math.max(0, this.#savedBeats - BEATS_PER_PING);
    this.outbox.ping(payload);
  }

  beat(): void {
    // While an op runs, reading may be paused, so the client does not count as silent.
    this.silentBeats = this.#isAlive || this.#backlog ? 0 : this.silentBeats + 1;
    this.#isAlive = false;
    if (this.#savedBeats < MAX_SAVED_BEATS) this.#savedBeats++;
    if (this.#heldPing && ++this.#heldBeats === QUIET_BEATS) this.askToConfirm(this.#heldPing, true);
  }

  /** Keeps `ended` from being called until an op that runs beside the others has finished. */
  postponeEnd(running: Promise<void>): void {
    this.#queuedOps++;
    void running.then(() => {
      this.#queuedOps--;
      this.#endIfIdle();
    });
  }

  /** Sends what is waiting, then the close frame. */
  close(code: CloseCode, reason: string): void {
    if (code !== CloseCode.tooSlow) this.outbox.flush();
    if (this.open) this.#handlers.closing(this, code);
    const isRetried = code === CloseCode.restarting || code === CloseCode.unavailable;
    // A close frame has room for 123 bytes of reason.
    this.#webSocket.close(
      isRetried && this.usesPrivateCloseCodes ? code + 3000 : code,
      reason.replace(/[^ -~]/g, '?').slice(0, 123),
    );
    this.#stop('closedByServer');
    this.#webSocket.resume();
  }

  terminate(): void {
    this.#webSocket.terminate();
    this.#stop('closedByServer');
  }

  fellBehind(): void {
    this.close(CloseCode.tooSlow, 'too slow');
  }

  #chargePending(): void {
    this.#isOverdrawn = this.budget.charge(this.#pendingMicros);
    this.#pendingMicros = 0;
  }

  /** Bytes are charged as they are read, since not all of them become a frame. */
  #chargeRead(bytes: number): void {
    const micros = PRICES.read + PRICES.byteRead * bytes;
    const isOpen = this.open;
    this.charge(micros);
    if (!isOpen && !this.addressBudget) this.#unownedMicros += micros;
    if (this.#unownedMicros > UNOWNED_MICROS) {
      // Pause rather than close: a game server may send a lot right after its hello, and resumes once that has run.
      this.#webSocket.pause();
      if (!isOpen) setTimeout(() => this.#webSocket.terminate(), CLOSE_GRACE_MS).unref();
    } else if (this.#isOverdrawn && isOpen) {
      this.#webSocket.pause();
      this.#receive(NO_OPS, false);
    }
  }

  #receive(frame: Buffer, binary: boolean): void {
    this.#isAlive = true;
    if (this.#state !== 'open') return;
    if (this.#backlog) {
      this.#backlog.push([frame, binary]);
      this.#backlogBytes += frame.length + FRAME_OVERHEAD_BYTES;
      if (this.#backlogBytes > BACKLOG_BYTES) this.#webSocket.pause();
      return;
    }
    const running = this.#run(frame, binary);
    if (running) void this.#runBacklog(running);
  }

  #run(frame: Buffer, binary: boolean): Promise<void> | undefined {
    const limit = this.isTrusted ? SERVER_FRAME_BYTES : FRAME_BYTES;
    // A compressed frame takes far fewer bytes to read than to parse.
    if (this.windowBits > 0) this.charge(PRICES.byteRead * frame.length);
    if (frame.length <= limit) return this.#handlers.run(this, frame, binary);
    this.close(CloseCode.frameTooBig, `a frame may hold ${limit} bytes`);
    return undefined;
  }

  async #runBacklog(running: Promise<void>): Promise<void> {
    this.#backlog = [];
    await running;
    while (this.#backlog.length > 0 && !this.closedByServer) {
      this.#backlogBytes = 0;
      for (const [frame, binary] of this.#backlog.splice(0)) {
        const next = this.closedByServer ? undefined : this.#run(frame, binary);
        if (next) await next;
      }
    }
    this.#backlog = undefined;
    if (this.#webSocket.isPaused) this.#webSocket.resume();
    this.#endIfIdle();
  }

  #answerPing(payload: Buffer): void {
    if (this.open && this.outbox.backlog < BACKLOG_BYTES) this.#webSocket.pong(payload);
    this.#receive(NO_OPS, false);
  }

  #receivePong(payload: Buffer): void {
    this.#isAlive = true;
    if (!this.outbox.takePong()) this.#receive(NO_OPS, false);
    else if (payload.length > 0) this.#handlers.pongReceived(this, payload.toString('latin1'));
  }

  #stop(state: 'hungUp' | 'closedByServer'): void {
    if (this.closedByServer) return;
    this.#state = state;
    this.#endPause?.();
    // An op may have called this, and must return first.
    queueMicrotask(() => this.#endIfIdle());
  }

  #endIfIdle(): void {
    if (this.#state === 'open' || this.#state === 'ended' || this.#backlog || this.#queuedOps > 0) return;
    this.#state = 'ended';
    this.#chargePending();
    this.#handlers.ended(this);
    this.outbox.close();
  }
}
