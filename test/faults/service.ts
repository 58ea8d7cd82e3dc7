import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { end, tether, until } from '../support/redis-process.ts';

export const COMMAND: string = fileURLToPath(new URL('../../dist/cli/earshot.js', import.meta.url));
const PROBE = new URL('memory-probe.js', import.meta.url).href;
const KEPT_OUTPUT = 64 * 1024;
const TICKS_PER_SECOND = 100;

/** One role of the built command, in a process of its own that can be killed, frozen and started again. */
export class Service {
  readonly port: number;
  /** The end of what it has printed. */
  output = '';
  private readonly args: string[];
  private child!: ChildProcess;

  constructor(role: 'gateway' | 'admin', port: number, flags: string[]) {
    this.port = port;
    this.args = [role, role === 'admin' ? '--admin-port' : '--port', String(port), ...flags];
  }

  get url(): string {
    return `ws://127.0.0.1:${this.port}/v1/connect`;
  }

  get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** Resolves when it is ready, and fails with its output if it exits first. */
  async start(): Promise<void> {
    const execArgv = ['--expose-gc', '--import', PROBE];
    this.child = fork(COMMAND, this.args, { execArgv, silent: true, env: {} });
    tether(this.child);
    for (const stream of [this.child.stdout!, this.child.stderr!]) {
      stream.on('data', (chunk) => {
        this.output = (this.output + chunk).slice(-KEPT_OUTPUT);
      });
    }
    const closed = once(this.child, 'close');
    await until(async () => !this.running || (await this.status('/readyz')) === 200, `${this.args[0]} to start`, 90);
    if (this.running) return;
    await closed;
    throw new Error(`${this.args[0]} exited with ${this.child.exitCode}: ${this.output}`);
  }

  /** 0 if nothing answers. */
  async status(path: string): Promise<number> {
    const response = await fetch(`http://127.0.0.1:${this.port}${path}`, { method: 'HEAD' }).catch(() => undefined);
    return response?.status ?? 0;
  }

  /** Resolves with the exit code. */
  async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    await end(this.child, signal);
    return this.child.exitCode;
  }

  pause(): void {
    this.child.kill('SIGSTOP');
  }

  resume(): void {
    this.child.kill('SIGCONT');
  }

  /** In bytes, after a full collection. `held` is the heap with the buffers outside it. */
  async memory(): Promise<{ rss: number; held: number }> {
    this.child.send('memory');
    const [{ rss, heapUsed, external }] = (await once(this.child, 'message')) as [NodeJS.MemoryUsage];
    return { rss, held: heapUsed + external };
  }

  /** Only on Linux. */
  async cpuSeconds(): Promise<number> {
    const fields = (await readFile(`/proc/${this.child.pid}/stat`, 'latin1')).split(') ').at(-1)!.split(' ');
    return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
  }
}
