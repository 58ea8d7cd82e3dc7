import type { Log } from './keys.ts';

const MEMORY_MS = 60_000;

export interface Acknowledged {
  log: Log;
  cursor: string;
}

/**
 * Remembers the last cursor that this process was given for each log, for a minute or two of writing. A Redis that
 * lost its newest writes cannot know that it did; whoever acknowledged them can.
 */
export class Witness {
  #recent = new Map<string, Acknowledged>();
  #older = new Map<string, Acknowledged>();
  #turnedAt = Date.now();

  saw(log: Log, cursor: string): void {
    if (Date.now() - this.#turnedAt > MEMORY_MS) {
      [this.#older, this.#recent, this.#turnedAt] = [this.#recent, new Map(), Date.now()];
    }
    this.#recent.set(log.key, { log, cursor });
  }

  lastCursor({ key }: Log): string | undefined {
    return (this.#recent.get(key) ?? this.#older.get(key))?.cursor;
  }

  all(): Acknowledged[] {
    return [...new Map([...this.#older, ...this.#recent]).values()];
  }
}
