/** Counts of latencies in buckets 1% wide. Plain data, so that processes can send and add them. */
export type Histogram = number[];

export interface Latency {
  p50: number;
  p90: number;
  p99: number;
  max: number;
}

const BUCKETS_PER_E = 100;
const BUCKETS = 2200;

export function emptyHistogram(): Histogram {
  return new Array<number>(BUCKETS).fill(0);
}

export function record(histogram: Histogram, ms: number): void {
  histogram[Math.min(BUCKETS - 1, Math.round(Math.log(Math.max(1, ms * 1000)) * BUCKETS_PER_E))]!++;
}

/** In milliseconds, over all the histograms together; null if they are empty. */
export function summarize(histograms: Histogram[]): Latency | null {
  let total = 0;
  const running = emptyHistogram().map((_, bucket) => {
    for (const histogram of histograms) total += histogram[bucket]!;
    return total;
  });
  const quantile = (share: number): number => {
    const bucket = running.findIndex((count) => count >= total * share);
    return Number((Math.exp(bucket / BUCKETS_PER_E) / 1000).toPrecision(3));
  };
  return total === 0 ? null : { p50: quantile(0.5), p90: quantile(0.9), p99: quantile(0.99), max: quantile(1) };
}
