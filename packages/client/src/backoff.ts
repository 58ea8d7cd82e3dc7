const FIRST_MS = 250;
const LONGEST_MS = 5000;

/** A random wait below a ceiling that doubles with each failure, so that a crowd does not come back all at once. */
export function backoff(failures: number): number {
  return Math.random() * Math.min(LONGEST_MS, FIRST_MS * 2 ** failures);
}

export type Timer = ReturnType<typeof setTimeout> | undefined;
