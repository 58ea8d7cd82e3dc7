export function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, i) => i);
}

export function numbered(count: number, prefix = 'm'): string[] {
  return upTo(count).map((i) => `${prefix}${i}`);
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Of two middle values, the greater. */
export function median(values: number[]): number {
  return ascending(values)[values.length >> 1]!;
}

/** The least value that `share` of the values do not exceed. */
export function percentile(values: number[], share: number): number {
  return ascending(values)[Math.ceil(share * values.length) - 1]!;
}

function ascending(values: number[]): number[] {
  return values.toSorted((a, b) => a - b);
}
