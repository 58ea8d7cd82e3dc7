import cluster, { type Worker } from 'node:cluster';
import { EventEmitter, once } from 'node:events';
import type { Settings } from '@earshot/protocol';
import type { MetricsSnapshot } from '../metrics.ts';
import { HEARTBEAT_MS, type ToChild, type ToParent } from './messages.ts';

/** A gateway that is silent for this long is not ready, and its metrics are left out. */
const UNREADY_MS = 2000;
/** One that is silent for this long is killed. Its lease has expired by then, so its players already count as offline. */
const STUCK_MS = 10_000;
const START_MS = 60_000;

/** One child that runs a gateway, as its parent sees it. */
export class GatewayProcess {
  /** Resolves with true once it listens, or with false if it ends first. */
  readonly started: Promise<boolean>;
  /** Resolves with the reason. */
  readonly ended: Promise<string>;
  isListening = false;
  readonly #worker: Worker;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #saysReady = false;
  /** Counted in timer ticks, so that a pause of the parent or of the whole machine is not held against the child. */
  #silentMs = 0;
  #reason: string | undefined;

  constructor(name: string, settings: Settings) {
    this.#worker = cluster.fork();
    this.#worker.on('message', (message: ToParent) => {
      this.#silentMs = 0;
      if (message.type === 'loaded') this.#send({ type: 'start', name, settings });
      else if (message.type === 'heartbeat') this.#saysReady = message.isReady;
      else if (message.type === 'failed') this.#reason = message.reason;
      else if (message.type === 'metrics') this.#events.emit('metrics', message.metrics);
      else {
        this.isListening = this.#saysReady = true;
        this.#events.emit('listening');
      }
    });
    // Other errors are writes to a child that is ending, whose exit says more.
    this.#worker.on('error', ({ message }: Error) => {
      if (this.#worker.process.pid === undefined) this.#reason = message;
    });
    const watchdog = setInterval(() => this.#checkSilence(), HEARTBEAT_MS);
    this.ended = new Promise((resolve) => {
      this.#worker.process.once('close', (code, signal) => {
        clearInterval(watchdog);
        this.isListening = false;
        resolve(this.#reason ?? (signal ? `it was killed by ${signal}` : `it exited with status ${code}`));
      });
    });
    this.started = Promise.race([once(this.#events, 'listening').then(() => true), this.ended.then(() => false)]);
  }

  get isReady(): boolean {
    return this.#isAnswering && this.#saysReady;
  }

  /** Empty if it does not answer in time, so that one stuck gateway does not hide the others. */
  async metrics(): Promise<MetricsSnapshot> {
    if (!this.#isAnswering) return [];
    this.#send({ type: 'metrics' });
    const [metrics] = await once(this.#events, 'metrics', { signal: AbortSignal.timeout(UNREADY_MS) }).catch(() => [
      [],
    ]);
    return metrics;
  }

  /** Drains it. One that is still starting has no players, and is killed. */
  async stop(): Promise<void> {
    if (this.isListening) this.#send({ type: 'stop' });
    else this.kill();
    await this.ended;
  }

  kill(): void {
    if (this.#worker.process.pid !== undefined) this.#worker.process.kill('SIGKILL');
  }

  get #isAnswering(): boolean {
    return this.isListening && this.#silentMs <= UNREADY_MS;
  }

  #checkSilence(): void {
    this.#silentMs += HEARTBEAT_MS;
    const limitMs = this.isListening ? STUCK_MS : START_MS;
    if (this.#silentMs <= limitMs) return;
    this.#reason ??= `it did not answer for ${limitMs / 1000} s`;
    this.kill();
  }

  #send(message: ToChild): void {
    this.#worker.send(message, () => {});
  }
}
