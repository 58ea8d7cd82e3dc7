import { forEachChunked } from '../chunks.ts';
import type { Log } from '../keys.ts';

/** Far longer than Redis takes to replicate a write or to sync it to disk. */
const ROTATION_MS = 60_000;

interface SeenCursor {
  log: Log;
  cursor: string;
  /** Set while a write is on its way to verify the cursor. */
  isTaken: boolean;
}

/**
 * Detects writes that Redis lost in a failover or a restart. Redis cannot know that it lost them, so this class
 * remembers the cursors that the process has seen and checks them again. It forgets a cursor only after a successful
 * check at least a minute later, however long an outage lasts.
 */
export class LossDetector {
  readonly #verify: (log: Log, cursor: string) => Promise<void>;
  #recent = new Map<string, SeenCursor>();
  #older = new Map<string, SeenCursor>();
  #timer: NodeJS.Timeout | undefined;

  constructor(verify: (log: Log, cursor: string) => Promise<void>) {
    this.#verify = verify;
  }

  /**
   * Replaces the last cursor written to this log. That one is checked later, unless the write has `verified` it or
   * `follows` it.
   */
  wrote(log: Log, cursor: string, verified: string, follows?: string): void {
    const seen = this.#recent.get(log.key);
    if (seen && seen.cursor !== verified && seen.cursor !== follows) this.saw(log, seen.cursor);
    if (seen) {
      seen.cursor = cursor;
      seen.isTaken = false;
    } else this.#recent.set(log.key, { log, cursor, isTaken: false });
    this.#scheduleRotation();
  }

  /** Ignores an empty cursor, and the one at a log's start, which names no entry. */
  saw(log: Log, cursor: string): void {
    if (!/^\d/.test(cursor) || cursor.endsWith('-0')) return;
    this.#recent.set(`${log.key} ${cursor}`, { log, cursor, isTaken: false });
    this.#scheduleRotation();
  }

  /**
   * The last cursor written to a log, for the next write to verify, or ''. Only one write in flight is given it, since
   * verifying is costly once the log has moved on. That write must be followed by `wrote` or `returnLastWritten`.
   */
  takeLastWritten(key: string): string {
    const seen = this.#recent.get(key) ?? this.#older.get(key);
    if (!seen || seen.isTaken) return '';
    seen.isTaken = true;
    return seen.cursor;
  }

  returnLastWritten(key: string): void {
    const seen = this.#recent.get(key) ?? this.#older.get(key);
    if (seen) seen.isTaken = false;
  }

  verifyAll(): Promise<void> {
    this.#scheduleRotation();
    return this.#verifyEach(new Map([...this.#older, ...this.#recent]));
  }

  #verifyEach(cursors: Map<string, SeenCursor>): Promise<void> {
    return forEachChunked([...cursors.values()], ({ log, cursor }) => this.#verify(log, cursor));
  }

  #scheduleRotation(): void {
    if (this.#recent.size + this.#older.size > 0) this.#timer ??= setTimeout(() => this.#rotate(), ROTATION_MS).unref();
  }

  /** Forgets nothing while Redis is unavailable. `verifyAll` restarts the timer when it returns. */
  async #rotate(): Promise<void> {
    const verified = await this.#verifyEach(this.#older).then(
      () => true,
      () => false,
    );
    this.#timer = undefined;
    if (!verified) return;
    [this.#older, this.#recent] = [this.#recent, new Map()];
    this.#scheduleRotation();
  }
}
