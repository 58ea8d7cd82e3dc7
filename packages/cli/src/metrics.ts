import { AggregatorRegistry, collectDefaultMetrics, Registry } from 'prom-client';

/** One process's metrics, in a form that can be sent to another. */
export type MetricsSnapshot = Awaited<ReturnType<Registry['getMetricsAsJSON']>>;

/** A process's metrics, with Node's own, and with those of its children if it has any. */
export class ProcessMetrics extends Registry {
  /** Each child labels its own series. A sum would fall when a child is replaced, and `rate()` would show a spike. */
  ofChildren: (() => Promise<MetricsSnapshot[]>) | undefined;

  constructor() {
    super();
    collectDefaultMetrics({ register: this });
  }

  override async metrics(): Promise<string> {
    if (!this.ofChildren) return super.metrics();
    const [own, children] = await Promise.all([this.getMetricsAsJSON(), this.ofChildren()]);
    // No two series have the same labels, so `first` keeps them all. By default, the start times would be left out.
    const all = [own, ...children].flat().map((metric) => ({ ...metric, aggregator: 'first' }));
    return AggregatorRegistry.aggregate([all]).metrics();
  }
}
