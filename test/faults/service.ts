import { fork } from 'node:child_process';
import { once } from 'node:events';
import { COMMAND } from '../support/processes.ts';
import { ServerProcess } from '../support/server-process.ts';

const PROBE = new URL('memory-probe.js', import.meta.url).href;

/** One role of the built command, with a probe that reports its memory. */
export class Service extends ServerProcess {
  constructor(role: 'gateway' | 'admin', port: number, flags: string[], command: string = COMMAND) {
    const args = [role, role === 'admin' ? '--admin-port' : '--port', String(port), ...flags];
    super(port, () => fork(command, args, { execArgv: ['--expose-gc', '--import', PROBE], silent: true, env: {} }));
  }

  get url(): string {
    return `ws://127.0.0.1:${this.port}/v1/connect`;
  }

  /** In bytes, after a full collection. `held` is the heap with the `buffers` outside it. */
  async memory(): Promise<{ rss: number; held: number; buffers: number }> {
    this.child.send('memory');
    const [{ rss, heapUsed, external }] = (await once(this.child, 'message')) as [NodeJS.MemoryUsage];
    return { rss, held: heapUsed + external, buffers: external };
  }
}
