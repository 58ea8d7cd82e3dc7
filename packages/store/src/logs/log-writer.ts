import type { MessageKind } from '@earshot/protocol';
import type { Log } from '../keys.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { APPEND, type AppendJob, type AppendReply, type EntryJob, keysOfAppend } from './append-script.ts';
import { AUTHOR_ONLY, originOf } from './entries.ts';
import { type IdempotencyRecord, idempotencyKey, parseIdempotencyRecord, type StoredResult } from './idempotency.ts';
import type { LossDetector } from './loss-detector.ts';
import { type Retention, retentionMs } from './retention.ts';

const BATCH_ENTRIES = 256;

export interface NewEntry {
  /** One JSON object. The log adds `cursor` to it. */
  event: string;
  author?: string | undefined;
  /** `member`: the author must be one, and not muted. */
  check?: 'member' | undefined;
  authorOnly?: boolean;
  /** `text` by default. A game server's whisper is `system`, and counts towards a mailbox's system quota. */
  kind?: MessageKind | undefined;
  /** What the author typed, if the filter or the hook changed it. It is kept for moderators and sent to no player. */
  typed?: string | undefined;
  /** A repeat within five minutes (a week for the system) appends nothing, and returns the first entry's record. */
  key?: string | undefined;
  result: StoredResult;
}

type AppendError = 'missing' | 'forbidden' | 'muted';

export type AppendResult = IdempotencyRecord | AppendError;

interface PendingAppend {
  entry: NewEntry;
  retention: Retention;
  resolve(result: AppendResult): void;
  reject(error: unknown): void;
}

/** Appends to logs in order, with one write in flight for each log. Entries that arrive meanwhile share the next. */
export class LogWriter {
  readonly #lossDetector: LossDetector;
  /** For each log with a write in flight, the entries for its next batch. */
  readonly #pending = new Map<string, PendingAppend[]>();
  readonly #append;

  constructor(redis: RedisConnection, lossDetector: LossDetector) {
    this.#lossDetector = lossDetector;
    this.#append = redis.batched<AppendJob, AppendReply>(APPEND, keysOfAppend);
  }

  append(log: Log, retention: Retention, entry: NewEntry): Promise<AppendResult> {
    return new Promise((resolve, reject) => {
      const pending = { entry, retention, resolve, reject };
      const queue = this.#pending.get(log.key);
      if (queue) queue.push(pending);
      else void this.#drain(log, [pending]);
    });
  }

  async #drain(log: Log, queue: PendingAppend[]): Promise<void> {
    this.#pending.set(log.key, queue);
    while (queue.length > 0) {
      const batch = queue.splice(0, BATCH_ENTRIES);
      try {
        await this.#write(log, batch);
      } catch (error) {
        // Fail the queued entries too, so that nobody waits through two timeouts.
        for (const pending of [...batch, ...queue.splice(0)]) pending.reject(error);
      }
    }
    this.#pending.delete(log.key);
  }

  async #write(log: Log, batch: PendingAppend[]): Promise<void> {
    const { retention } = batch.at(-1)!;
    const lastWritten = this.#lossDetector.takeLastWritten(log.key);
    const job: AppendJob = [log.key, log.channel, retention.history, retentionMs(retention), lastWritten];
    for (const { entry } of batch) job.push(jobOf(log, entry));
    const results = await this.#append(job).finally(() => this.#lossDetector.returnLastWritten(log.key));
    const newest = results.findLast(isCursor);
    if (newest) this.#lossDetector.wrote(log, newest, lastWritten);
    results.forEach((result, i) => {
      const { entry, resolve } = batch[i]!;
      const outcome = outcomeOf(result, entry);
      // The process that wrote the original may have missed Redis's reply, and so would not verify it.
      if (typeof outcome !== 'string' && !isCursor(result)) this.#lossDetector.saw(log, outcome.cursor);
      resolve(outcome);
    });
  }
}

function jobOf(log: Log, entry: NewEntry): EntryJob {
  const { event, author = '', key, check = '', typed = '' } = entry;
  const recordKey = key === undefined ? '' : idempotencyKey(log, author, key);
  const result = key === undefined ? '' : JSON.stringify(entry.result);
  const line = entry.authorOnly ? AUTHOR_ONLY + event : event;
  return [recordKey, result, line, author, originOf(entry.kind), check, typed];
}

function isCursor(result: string): boolean {
  return result[0]! >= '0' && result[0]! <= '9';
}

function outcomeOf(reply: string, { result }: NewEntry): AppendResult {
  if (isCursor(reply)) return { result, cursor: reply };
  return reply[0] === '=' ? parseIdempotencyRecord(reply) : (reply as AppendError);
}
