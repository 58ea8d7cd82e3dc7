import { parseArgs } from 'node:util';

/** Reads `--name number` flags over their defaults. */
export function numberFlags<Name extends string>(defaults: Record<Name, number>): Record<Name, number> {
  const options = Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: 'string' as const }]));
  const given = Object.entries(parseArgs({ options }).values).map(([name, text]) => {
    if (!(Number(text) >= 0)) throw new Error(`--${name} must be a number`);
    return [name, Number(text)];
  });
  return { ...defaults, ...Object.fromEntries(given) };
}

/** Prints the report, and makes the exit code say whether it met its goal. */
export function conclude(report: object, passed: boolean): void {
  console.log(JSON.stringify({ passed, ...report }, null, 2));
  process.exitCode = passed ? 0 : 1;
}

export function megabytes(bytes: number): number {
  return Math.round(bytes / 1e5) / 10;
}
