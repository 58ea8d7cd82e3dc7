import type { Log } from '../keys.ts';
import type { Keeping, Stored } from '../logs.ts';
import type { Store } from '../store.ts';

const FIRST_READ = 32;
const LONGEST_READ = 512;

export type StoredMessage = Stored & { message: NonNullable<Stored['message']> };

/** A log's messages before a cursor, newest first. Reads grow, since most callers want only the first few. */
export async function* messagesBefore(
  store: Store,
  log: Log,
  keeping: Keeping,
  before?: string,
): AsyncGenerator<StoredMessage> {
  for (let cursor = before, count = FIRST_READ; ; count = Math.min(4 * count, LONGEST_READ)) {
    const entries = await store.logs.before(log, keeping, cursor, count);
    for (const entry of entries) if (entry.message) yield entry as StoredMessage;
    if (entries.length < count) return;
    cursor = entries.at(-1)!.cursor;
  }
}
