import type { ErrorCode } from '@earshot/protocol';
import { Counter, Histogram, type Registry } from 'prom-client';

const TOTALS = {
  ops: ['ops', 'Ops received'],
  messages: ['messages', 'Messages accepted from this gateway’s players'],
  deliveries: ['deliveries', 'Messages handed to a recipient’s outbox'],
  writes: ['socket_writes', 'Writes to clients’ sockets'],
  bytesSent: ['sent_bytes', 'Bytes written to clients'],
  viewMoves: ['view_moves', 'Moves sent in view events'],
  throttles: ['throttles', 'Pauses of a client or of its replay for having spent its budget'],
  gaps: ['gaps', 'Breaks found in a log'],
} as const;

/** The gateway's metrics. Hot paths add to plain numbers, which are read when Prometheus asks. */
export class Metrics implements Record<keyof typeof TOTALS, number> {
  ops = 0;
  messages = 0;
  deliveries = 0;
  writes = 0;
  bytesSent = 0;
  viewMoves = 0;
  throttles = 0;
  gaps = 0;
  readonly #wait: Histogram;
  readonly #refusals: Counter<'code'>;
  readonly #closes: Counter<'code'>;

  constructor(registry: Registry) {
    const registers = [registry];
    for (const [field, [name, help]] of Object.entries(TOTALS)) {
      const total = (): number => this[field as keyof typeof TOTALS];
      new Counter({
        name: `earshot_${name}_total`,
        help,
        registers,
        collect(): void {
          this.reset();
          this.inc(total());
        },
      });
    }
    this.#wait = new Histogram({
      name: 'earshot_delivery_latency_seconds',
      help: 'From entering an outbox to being written, for the oldest event of each round of writes',
      buckets: [0.001, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 1],
      registers,
    });
    const labelNames = ['code'] as const;
    this.#refusals = new Counter({ name: 'earshot_refusals_total', help: 'Ops that failed', labelNames, registers });
    this.#closes = new Counter({
      name: 'earshot_closes_total',
      help: 'Connections closed by the gateway',
      labelNames,
      registers,
    });
  }

  waited(ms: number): void {
    this.#wait.observe(ms / 1000);
  }

  refused(code: ErrorCode): void {
    this.#refusals.inc({ code });
  }

  closed(code: number): void {
    this.#closes.inc({ code });
  }
}
