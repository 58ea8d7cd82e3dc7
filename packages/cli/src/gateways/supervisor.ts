import cluster from 'node:cluster';
import { once, setMaxListeners } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { addGauge } from '@earshot/gateway/gauge';
import type { Settings } from '@earshot/protocol';
import type { Logger } from 'pino';
import { Counter } from 'prom-client';
import { Failure } from '../failure.ts';
import type { ProcessMetrics } from '../metrics.ts';
import { GatewayProcess } from './gateway-process.ts';

/** The wait before a replacement doubles from the first of these to the second. */
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 10_000;
/** A gateway that has run for this long is replaced after the shortest wait again. */
const STABLE_MS = 30_000;
/** After this many failed starts in a row the command gives up, unless another gateway still serves players. */
const MAX_FAILED_STARTS = 5;

/** Keeps a number of gateways running in child processes. Node's `cluster` hands them the port's connections in turn. */
export class Supervisor {
  port = 0;
  /** Resolves if no gateway runs and none can be started. */
  readonly ended: Promise<Failure>;
  readonly #count: number;
  readonly #logger: Logger;
  /** The latest process of each name. */
  readonly #children = new Map<string, GatewayProcess>();
  readonly #closing = new AbortController();
  readonly #settings: Settings;
  readonly #restarts: Counter;
  #giveUp!: (failure: Failure) => void;

  constructor(count: number, settings: Settings, logger: Logger, metrics: ProcessMetrics) {
    this.#count = count;
    this.#settings = settings;
    this.#logger = logger;
    this.ended = new Promise((resolve) => {
      this.#giveUp = resolve;
    });
    setMaxListeners(count, this.#closing.signal);
    addGauge(metrics, 'gateways_wanted', 'Gateways that this command keeps running', () => count);
    addGauge(metrics, 'gateways_ready', 'Those of them that answer and can reach Redis', () => this.#readyCount);
    this.#restarts = new Counter({
      name: 'earshot_gateway_restarts_total',
      help: 'Gateways started in place of one that ended',
      registers: [metrics],
    });
    metrics.ofChildren = () => Promise.all(this.#all.map((child) => child.metrics()));
  }

  get areAllReady(): boolean {
    return this.#readyCount === this.#count;
  }

  /** Resolves once all listen. If one cannot start, it stops the others and rejects with the cause. */
  async start(): Promise<this> {
    if (!cluster.isPrimary) {
      throw new Failure('gateways must be 1 under a process manager’s cluster mode. Use its fork mode for more.');
    }
    this.port = await checkPort(this.#settings);
    // Left to the kernel, a few of the processes would get most of the connections.
    cluster.schedulingPolicy = cluster.SCHED_RR;
    // The build puts the child's program beside this code, in dist/cli.
    const exec = fileURLToPath(new URL('./gateway-child.js', import.meta.url));
    cluster.setupPrimary({ exec, args: [], serialization: 'advanced' });
    // A child that is stuck would not notice that its parent has gone.
    process.once('exit', () => {
      for (const child of this.#all) child.kill();
    });

    const names = Array.from({ length: this.#count }, (_, index) => `gateway-${index + 1}`);
    try {
      await Promise.all(
        names.map(async (name) => {
          const child = this.#fork(name);
          if (!(await child.started)) throw new Failure(`${name} could not start: ${await child.ended}`);
        }),
      );
    } catch (error) {
      await this.close();
      throw error;
    }
    for (const name of names) void this.#keepRunning(name);
    return this;
  }

  /** Drains all gateways at the same time. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#all.map((child) => child.stop()));
  }

  get #all(): GatewayProcess[] {
    return [...this.#children.values()];
  }

  get #readyCount(): number {
    return this.#all.filter(({ isReady }) => isReady).length;
  }

  #fork(name: string): GatewayProcess {
    const child = new GatewayProcess(name, { ...this.#settings, port: this.port });
    this.#children.set(name, child);
    return child;
  }

  async #keepRunning(name: string): Promise<void> {
    const { signal } = this.#closing;
    let child = this.#children.get(name)!;
    let delayMs = FIRST_DELAY_MS;
    let failedStarts = 0;
    for (;;) {
      const hasStarted = await child.started;
      const since = performance.now();
      const reason = await child.ended;
      if (signal.aborted) return;
      failedStarts = hasStarted ? 0 : failedStarts + 1;
      if (failedStarts >= MAX_FAILED_STARTS && !this.#all.some(({ isListening }) => isListening)) {
        return this.#giveUp(new Failure(`no gateway is left, and ${name} failed ${failedStarts} starts: ${reason}`));
      }
      if (performance.now() - since >= STABLE_MS) delayMs = FIRST_DELAY_MS;
      const event = hasStarted ? 'a gateway ended, and will be replaced' : 'a gateway could not start, and will retry';
      this.#logger.error({ process: name, reason, delayMs }, event);
      await sleep(delayMs, undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
      delayMs = Math.min(2 * delayMs, MAX_DELAY_MS);
      this.#restarts.inc();
      child = this.#fork(name);
    }
  }
}

/** Fails early if the port is taken. It also turns port 0 into a number, which then holds even if every gateway dies. */
async function checkPort({ host, port }: Settings): Promise<number> {
  const server = createServer((socket) => socket.destroy()).listen(port, host);
  await once(server, 'listening');
  const address = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return address.port;
}
