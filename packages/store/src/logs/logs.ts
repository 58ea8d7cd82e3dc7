import { cursorTime, type EditedEvent, type MessageEvent, START_CURSOR } from '@earshot/protocol';
import { historyIndexKeyOf, keysOf, type Log, mailboxKeysOf } from '../keys.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { AUTHOR_ONLY, type EntryHeader, headerOf, type PackedEntries } from './entries.ts';
import { LOOK_UP, UNINDEXED_HISTORY } from './history-index.ts';
import { type AppendResult, LogWriter, type NewEntry } from './log-writer.ts';
import { LossDetector } from './loss-detector.ts';
import { READ, READ_BACK } from './read-scripts.ts';
import { type Retention, retentionMs } from './retention.ts';
import { REMOVE, VERIFY_CURSOR } from './scripts.ts';

/** Backward reads start small and grow, since most callers want only the newest few entries. */
export const FIRST_READ = 32;
export const nextRead = (count: number): number => Math.min(4 * count, 512);

/** Consecutive entries. If `follows` is not the requested cursor, the entries between the two are gone. */
export interface LogPage extends PackedEntries {
  follows: string;
  last: string;
  head: string;
  rev: number;
}

/** An entry as a script returns it. */
export type StoredLine = [cursor: string, line: string, typed?: string];

/** What the entry of a player's deletion keeps for moderators: the message's entry, then those of its edits. */
export interface DeletedCopy {
  by: 'author' | 'moderator';
  versions: StoredLine[];
}

export interface LogEntry {
  cursor: string;
  /** Undefined for an entry that is not a message. */
  message: MessageEvent | undefined;
  edit: EditedEvent | undefined;
  deletedCopy: DeletedCopy | undefined;
  authorOnly: boolean;
  /** What the author typed, if that is not the message's text. */
  typed: string | undefined;
  bytes: number;
}

/** The limits of one backward read. It stops after the entry that exceeds `bytes`. */
export interface ReadLimit {
  entries: number;
  bytes: number;
  /** Their entries count towards the limit, but Redis does not send them. */
  hiddenAuthors: string[];
}

/** Entries as they are stored, newest first. */
export interface RawPage {
  /** Readers who share a page keep what they have parsed in `parsed`, and must not change it. */
  entries: (EntryHeader & { line: string; parsed?: LogEntry })[];
  /** The cursor for the next read. Undefined at the log's start. */
  next: string | undefined;
}

/** The capped streams that store world, team, guild, room and whisper messages. */
export class Logs {
  readonly lossDetector: LossDetector = new LossDetector((log, cursor) => this.verifyCursor(log, cursor));
  readonly #redis: RedisConnection;
  readonly #writer: LogWriter;
  readonly #read;
  readonly #readBack;
  readonly #verify;
  readonly #remove;
  readonly #lookUp;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
    this.#writer = new LogWriter(redis, this.lossDetector);
    this.#readBack = redis.script<string[]>(READ_BACK);
    this.#read = redis.script<[string, string, string, string, string, string]>(READ);
    this.#verify = redis.script<null>(VERIFY_CURSOR);
    this.#remove = redis.script<number>(REMOVE);
    this.#lookUp = redis.script<string>(LOOK_UP);
  }

  append(log: Log, retention: Retention, entry: NewEntry): Promise<AppendResult> {
    return this.#redis.replicas.forMessage(log.key, () => this.#writer.append(log, retention, entry));
  }

  async read(log: Log, retention: Retention, after: string, stop: string = ''): Promise<LogPage> {
    const [follows, last, head, rev, headers, lines] = await this.#read(keysOf(log), [
      after,
      stop,
      retentionMs(retention),
    ]);
    return { follows, last, head, rev: Number(rev), headers, lines: Buffer.from(lines) };
  }

  /** `generation` is that of the newest connection of the log's player, and 0 for a channel. */
  async position({ key }: Log): Promise<{ head: string; rev: number; generation: number }> {
    const [head, rev, generation] = await this.#redis.command<string[]>('HMGET', key, 'head', 'rev', 'generation');
    return { head: head || START_CURSOR, rev: Number(rev), generation: Number(generation) };
  }

  /** The newest entries before a cursor, newest first. */
  async before(log: Log, retention: Retention, cursor: string | undefined, count: number): Promise<LogEntry[]> {
    return (await this.#before(log, retention, cursor, count)).map(([id, fields]) =>
      parseEntry(id, fields[3]!, fields[7]),
    );
  }

  /** Like `before`, but bounded in bytes too, and it parses nothing. */
  async rawPageBefore(log: Log, retention: Retention, cursor: string | undefined, limit: ReadLimit): Promise<RawPage> {
    const range = rangeBefore(retention, cursor);
    if (!range) return { entries: [], next: undefined };
    const args = [...range, limit.entries, limit.bytes, ...limit.hiddenAuthors];
    const found = await this.#readBack([keysOf(log)[1]], args);
    const entries: RawPage['entries'] = [];
    for (let at = 1; at < found.length; at += 4) {
      const { cursor, author, kind } = headerOf(found[at]!, found[at + 1]!, found[at + 2]!);
      entries.push({ cursor, author, kind, line: found[at + 3]! });
    }
    return { entries, next: found[0] || undefined };
  }

  /** Searches a short log from the newest back, and a long one only at the time that its index gives. */
  async find(log: Log, retention: Retention, id: string): Promise<LogEntry | undefined> {
    const isIndexed = retention.history > UNINDEXED_HISTORY;
    const time = isIndexed ? await this.#timeOf(log, id) : 0;
    if (time === undefined) return undefined;
    const quoted = JSON.stringify(id);
    for (let cursor = isIndexed ? `${time + 1}-0` : undefined, count = FIRST_READ; ; count = nextRead(count)) {
      const entries = await this.#before(log, retention, cursor, count);
      const likely = entries.filter(([, fields]) => fields[3]!.includes(quoted));
      const parsed = likely.map(([at, fields]) => parseEntry(at, fields[3]!, fields[7]));
      const found = parsed.find(({ message }) => message?.id === id);
      if (found || entries.length < count) return found;
      cursor = entries.at(-1)![0];
      if (cursorTime(cursor) < time) return undefined;
    }
  }

  /** Deletes entries. Readers skip them and see no gap. */
  remove(log: Log, cursors: string[]): Promise<number> {
    return this.#remove(mailboxKeysOf(log), cursors);
  }

  /** Appends a gap entry if Redis has lost `cursor`, which the caller saw in this log. */
  async verifyCursor(log: Log, cursor: string): Promise<void> {
    await this.#verify(keysOf(log), [cursor, log.channel]);
  }

  /** Checks this cursor again later, to detect writes lost in a failover. `append` does so for its own cursors. */
  verifyLater(log: Log, cursor: string): void {
    this.lossDetector.saw(log, cursor);
  }

  /** Checks that Redis still has everything that this process recently saw. */
  verifyRecent(): Promise<void> {
    return this.lossDetector.verifyAll();
  }

  async #timeOf(log: Log, id: string): Promise<number | undefined> {
    for (;;) {
      const reply = await this.#lookUp([keysOf(log)[1], historyIndexKeyOf(log)], [id]);
      if (reply !== 'behind') return reply === 'missing' ? undefined : Number(reply);
    }
  }

  async #before(
    log: Log,
    retention: Retention,
    cursor: string | undefined,
    count: number,
  ): Promise<[string, string[]][]> {
    const range = rangeBefore(retention, cursor);
    return range ? this.#redis.send((client) => client.xrevrange(keysOf(log)[1], ...range, 'COUNT', count)) : [];
  }
}

/** The two ends for XREVRANGE, or undefined if nothing can come before the cursor. */
function rangeBefore(retention: Retention, cursor: string | undefined): [string, string] | undefined {
  if (cursor !== undefined && /^0+-0+$/.test(cursor)) return undefined;
  const keptMs = retentionMs(retention);
  return [cursor ? `(${cursor}` : '+', keptMs > 0 ? String(Math.max(0, Date.now() - keptMs)) : '-'];
}

export function parseEntry(cursor: string, line: string, typed?: string): LogEntry {
  const authorOnly = line.startsWith(AUTHOR_ONLY);
  const event = JSON.parse(authorOnly ? line.slice(1) : line);
  const message = event.type === 'message' ? event : undefined;
  const edit = event.type === 'edited' ? event : undefined;
  const deletedCopy = event.type === 'deleted' && typed ? JSON.parse(typed) : undefined;
  return { cursor, message, edit, deletedCopy, authorOnly, typed, bytes: Buffer.byteLength(line) };
}
