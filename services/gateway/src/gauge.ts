import { Gauge, type Registry } from 'prom-client';

/** Adds the gauge `earshot_<name>`, whose value is read at each scrape. */
export function addGauge(registry: Registry, name: string, help: string, read: () => number): void {
  new Gauge({
    name: `earshot_${name}`,
    help,
    registers: [registry],
    collect(): void {
      this.set(read());
    },
  });
}
