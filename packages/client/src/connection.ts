import type { ErrorEvent, OpFields, ServerEvent, WelcomeEvent } from '@earshot/protocol';
import { BINARY_PROTOCOL } from '@earshot/protocol/binary';
import { CloseCode, mayReconnect } from '@earshot/protocol/codes';
import { backoff, type Timer } from './backoff.ts';
import { checkPositive } from './check-positive.ts';
import { Credentials, type TokenSource } from './credentials.ts';
import { type Dispatch, Emitter } from './emitter.ts';
import { EarshotError } from './error.ts';
import { type RequestLimits, Requests } from './requests.ts';
import { connectUrl, type OpenSocket, type Socket } from './socket.ts';
import { type Encoding, Subprotocols } from './subprotocols.ts';
import { ViewDecoder } from './view-decoder.ts';

export type Status = 'connecting' | 'connected' | 'reconnecting' | 'closed';

export interface ConnectionOptions {
  /** A gateway, such as `ws://127.0.0.1:4700`. Several are tried in turn, starting with the first. */
  url: string | readonly string[];
  token: TokenSource;
  /** How long an op may take, with its retries, before it fails with `unavailable`. 60,000 by default; at most 240,000. */
  timeoutMs?: number;
  /** How long a connection may stay silent, despite a ping, before the SDK replaces it. 20,000 by default. */
  silenceMs?: number;
  /** How views travel. The events are the same either way. `binary` by default. */
  encoding?: Encoding;
}

export interface ConnectionEvents {
  /** Also fires for each attempt that fails. `reason` is absent when connected, and after your own `close()`. */
  status: [status: Status, reason?: EarshotError];
  /** A failure that belongs to no promise, such as a refused move or a token function that threw. */
  error: [error: EarshotError];
}

/** The gateway keeps an idempotency key for five minutes. A later retry could send a message twice. */
const LONGEST_TIMEOUT_MS = 240_000;
const STABLE_MS = 1000;
const CHECKS_PER_SILENCE = 4;
/** Browsers cannot see or send WebSocket pings. Any answer to this shows that the gateway is there. */
const PROBE = '{"op":"ping","ref":0}';

/** A session that outlives its sockets by reconnecting. The base class of `Player` and `GameServer`. */
export abstract class Connection<
  Events extends ConnectionEvents & { [Name in keyof Events]: unknown[] },
> extends Emitter<Events> {
  /** Resolves when first connected, and rejects if closed before then. Ops need not wait for it. */
  readonly ready: Promise<void>;
  protected readonly requests: Requests;
  readonly #openSocket: OpenSocket;
  readonly #urls: string[];
  readonly #credentials: Credentials;
  readonly #subprotocols: Subprotocols;
  readonly #silenceMs: number;
  readonly #dispatchOwn = this.dispatch as Dispatch<ConnectionEvents>;
  #status: Status = 'connecting';
  #socket: Socket | undefined;
  #attempt = 0;
  #failures = 0;
  #connectedAt = 0;
  #silentChecks = 0;
  #watchdog: Timer;
  #reconnectTimer: Timer;

  constructor(options: ConnectionOptions, openSocket: OpenSocket, limits: Omit<RequestLimits, 'timeoutMs'>) {
    super();
    this.#openSocket = openSocket;
    this.#urls = [options.url].flat().map(connectUrl);
    if (this.#urls.length === 0) throw new EarshotError('bad_request', 'url must name at least one gateway');
    this.#credentials = new Credentials(options.token);
    this.#subprotocols = new Subprotocols(options.encoding);
    this.#silenceMs = checkPositive('silenceMs', options.silenceMs ?? 20_000);
    const timeoutMs = checkPositive('timeoutMs', options.timeoutMs ?? 60_000, LONGEST_TIMEOUT_MS);
    this.requests = new Requests({ ...limits, timeoutMs });
    this.ready = new Promise((resolve, reject) => {
      (this as Emitter<Events> as Emitter<ConnectionEvents>).on('status', (status, reason) => {
        if (status === 'connected') resolve();
        if (status === 'closed') reject(reason ?? closedByCaller());
      });
    });
    this.ready.catch(() => {});
    void this.#connect();
  }

  get status(): Status {
    return this.#status;
  }

  /** Swaps in a new token for the same player. With a token function this happens by itself. */
  async refresh(token: string): Promise<void> {
    if (this.#status !== 'connected') this.#credentials.replace(token);
    const ok = (): void => this.#credentials.replace(token);
    await this.requests.ask('refresh', { token }, { retryMode: 'retry', lane: 'token', ok });
  }

  /** Ends the session for good. Ops that are still unanswered fail with `closed`. */
  close(): void {
    if (this.#status === 'closed') return;
    this.requests.flush();
    this.#detachSocket()?.close(1000);
    this.#end();
  }

  protected get unsentBytes(): number {
    return this.#socket?.bufferedAmount ?? 0;
  }

  protected get isBinary(): boolean {
    return this.#socket?.protocol === BINARY_PROTOCOL;
  }

  protected helloFields(): Omit<OpFields<'hello'>, 'token'> {
    return {};
  }

  /** Runs on each new connection, before any waiting op is sent. */
  protected abstract welcomed(event: WelcomeEvent): void;
  protected abstract received(event: ServerEvent): void;
  /** Runs when a connection is lost and, with `isFinal`, when the session ends. */
  protected abstract interrupted(isFinal: boolean): void;

  protected refused({ type, code, message, ...details }: ErrorEvent): void {
    this.#dispatchOwn('error', new EarshotError(code, message, details));
  }

  async #connect(): Promise<void> {
    const attempt = this.#attempt;
    this.#silentChecks = 0;
    this.#watchdog = setInterval(() => this.#checkSilence(), this.#silenceMs / CHECKS_PER_SILENCE);
    try {
      const token = await this.#credentials.current();
      if (attempt === this.#attempt) this.#open(this.#urls[attempt % this.#urls.length]!, token);
    } catch (error) {
      if (attempt !== this.#attempt) return;
      const reason = error instanceof EarshotError ? error : new EarshotError('unavailable', `${error}`);
      this.#retry(reason);
      this.#dispatchOwn('error', reason);
    }
  }

  #open(url: string, token: string): void {
    const socket = this.#openSocket(url, this.#subprotocols.offer(url));
    const decoder = new ViewDecoder();
    let hasOpened = false;
    let cause: string | undefined;
    let failure = `could not connect to ${url}${url.startsWith('wss') ? ': check the address and its certificate' : ''}`;
    let retryAfterMs: number | undefined;
    this.#socket = socket;
    socket.binaryType = 'arraybuffer';
    socket.onopen = () => {
      if (!this.#subprotocols.opened(url)) {
        socket.onmessage = socket.onclose = null;
        socket.close();
        return this.#open(url, token);
      }
      hasOpened = true;
      failure = '';
      socket.send(JSON.stringify({ op: 'hello', token, ...this.helloFields() }));
    };
    // Browsers hide the cause from the page, so `message` may be missing.
    socket.onerror = ({ message }: { message?: string }) => {
      cause = message;
      failure = message || failure;
    };
    socket.onmessage = ({ data }: { data: string | ArrayBuffer }) => {
      this.#silentChecks = 0;
      const events = typeof data === 'string' ? parseFrame(data) : this.#decode(decoder, data, url);
      if (this.#socket !== socket) return;
      if (!events) return this.#retry(new EarshotError('unavailable', `${url} is not an Earshot gateway`));
      for (const event of events) {
        if (this.#socket !== socket) return;
        if (event.type === 'welcome') this.#welcome(event, socket);
        else if (event.type !== 'ok' && event.type !== 'error') this.received(event);
        else if (event.ref !== undefined) this.requests.answer(event);
        else if (this.#status === 'connected') this.refused(event as ErrorEvent);
        else ({ message: failure, retryAfterMs } = event as ErrorEvent);
      }
    };
    socket.onclose = ({ code, reason }: { code: number; reason: string }) => {
      if (!hasOpened) this.#subprotocols.failed(url, cause);
      const shouldRetry = code === CloseCode.tokenExpired ? this.#credentials.expire(token) : mayReconnect(code);
      const message = failure || reason || `the connection to ${url} closed with code ${code}`;
      const details = { closeCode: code, ...(retryAfterMs !== undefined && { retryAfterMs }) };
      if (shouldRetry) return this.#retry(new EarshotError('unavailable', message, details));
      this.#detachSocket();
      this.#end(new EarshotError('closed', message, details));
    };
  }

  /** After a bad frame the decoder cannot be trusted, so this reconnects, and the view is sent afresh. */
  #decode(decoder: ViewDecoder, frame: ArrayBuffer, url: string): ServerEvent[] {
    try {
      return decoder.decode(new Uint8Array(frame));
    } catch (error) {
      const reason = new EarshotError('unavailable', `${url} sent a bad binary frame: ${(error as Error).message}`);
      this.#retry(reason);
      this.#dispatchOwn('error', reason);
      return [];
    }
  }

  #welcome(event: WelcomeEvent, socket: Socket): void {
    this.#status = 'connected';
    this.#connectedAt = Date.now();
    this.requests.open((frame) => socket.send(frame));
    this.#credentials.keepFresh(
      (token) => this.refresh(token),
      (error) => this.#dispatchOwn('error', error),
    );
    this.welcomed(event);
    if (this.#socket === socket) this.#dispatchOwn('status', 'connected');
  }

  /** Counts checks instead of time, so that a tab that was suspended pings before it gives up. */
  #checkSilence(): void {
    this.#silentChecks++;
    if (this.#silentChecks > CHECKS_PER_SILENCE) this.#retry(new EarshotError('unavailable', 'the gateway is silent'));
    else if (this.#silentChecks === CHECKS_PER_SILENCE - 1 && this.#status === 'connected') this.#socket!.send(PROBE);
  }

  #retry(reason: EarshotError): void {
    const socket = this.#detachSocket();
    if (socket?.terminate) socket.terminate();
    else socket?.close();
    if (this.#status === 'connected') {
      if (Date.now() - this.#connectedAt > STABLE_MS) this.#failures = 0;
      this.#status = 'reconnecting';
    }
    this.#reconnectTimer = setTimeout(() => this.#connect(), (reason.retryAfterMs ?? 0) + backoff(this.#failures++));
    this.interrupted(false);
    this.requests.disconnected();
    this.#dispatchOwn('status', this.#status, reason);
  }

  /** Stops listening to the present socket, and returns it. */
  #detachSocket(): Socket | undefined {
    const socket = this.#socket;
    if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
    this.#socket = undefined;
    this.#attempt++;
    clearInterval(this.#watchdog);
    clearTimeout(this.#reconnectTimer);
    this.#credentials.stop();
    return socket;
  }

  #end(reason?: EarshotError): void {
    this.#status = 'closed';
    this.requests.end(reason ?? closedByCaller());
    this.interrupted(true);
    this.#dispatchOwn('status', 'closed', reason);
  }
}

function closedByCaller(): EarshotError {
  return new EarshotError('closed', 'close() was called');
}

function parseFrame(data: string): ServerEvent[] | undefined {
  try {
    const events: unknown = JSON.parse(data);
    return Array.isArray(events) ? events : undefined;
  } catch {
    return undefined;
  }
}
