import { cursorTime, type DeletedEvent, type EditedEvent, type MessageEvent } from '@earshot/protocol';
import { editsKeyOf, idsKeyOf, keysOf, type Log, mailboxKeysOf } from '../keys.ts';
import type { RedisConnection, Script } from '../redis/connection.ts';
import type { Replicas } from '../redis/replicas.ts';
import { type LogEntry, type Logs, parseEntry, type StoredLine } from './logs.ts';
import { type Retention, retentionMs } from './retention.ts';
import { DELETE, EDIT, FIND, READ_EDITS } from './revision-scripts.ts';

export type RevisionError = 'outsider' | 'missing' | 'forbidden' | 'muted' | 'edits' | 'full';

export interface FoundMessage {
  log: Log;
  cursor: string;
  message: MessageEvent;
  authorOnly: boolean;
  /** By Redis's clock, to a second. */
  ageMs: number;
}

export interface NewText {
  text: string;
  typed: string | undefined;
  authorOnly: boolean;
}

/** Players' edits and deletions of logged messages. */
export class Revisions {
  readonly #replicas: Replicas;
  readonly #logs: Logs;
  readonly #find;
  readonly #edit;
  readonly #delete;
  readonly #readEdits;

  constructor(redis: RedisConnection, logs: Logs) {
    this.#replicas = redis.replicas;
    this.#logs = logs;
    this.#find = redis.script<[seconds: string, ...StoredLine] | null>(FIND);
    this.#edit = redis.script<string>(EDIT);
    this.#delete = redis.script<string>(DELETE);
    this.#readEdits = redis.script<StoredLine[]>(READ_EDITS);
  }

  /** Reads a mailbox's other entries once, and a channel's never. Without a cursor, it finds only a player's message of the last 20 minutes. */
  async find(log: Log, id: string, at: string = ''): Promise<FoundMessage | undefined> {
    const find = () => this.#find([keysOf(log)[1], idsKeyOf(log)], [id, at, Number(log.channel === 'whisper')]);
    // A message that is not there may have been deleted by an attempt that no replica confirmed.
    const reply = await this.#replicas.forRetry(log.key, find, (found) => !found);
    if (!reply) return undefined;
    const [seconds, ...stored] = reply;
    const { cursor, message, authorOnly } = parseEntry(...stored);
    return { log, cursor, message: message!, authorOnly, ageMs: Number(seconds) * 1000 - cursorTime(cursor) };
  }

  async edit(
    found: FoundMessage,
    retention: Retention,
    actor: string,
    { text, typed = '', authorOnly }: NewText,
  ): Promise<RevisionError | undefined> {
    const event: Omit<EditedEvent, 'cursor'> = {
      type: 'edited',
      ...subjectOf(found),
      from: actor,
      text,
      at: Date.now(),
    };
    const args = [...argsOf(found, retention, actor, event), Number(authorOnly), typed];
    return this.#revise(found.log, this.#edit, args);
  }

  async delete(found: FoundMessage, retention: Retention, actor: string): Promise<RevisionError | undefined> {
    const event: DeletedEvent = { type: 'deleted', ...subjectOf(found) };
    const args = argsOf(found, retention, actor, event);
    return this.#revise(found.log, this.#delete, args);
  }

  /** The edits of the messages at these cursors: all of them, or for each message the newest that `reader` may see. */
  async editsOf(log: Log, cursors: string[], reader: string = ''): Promise<LogEntry[]> {
    if (cursors.length === 0) return [];
    const sequences = cursors.map((cursor) => cursor.slice(cursor.indexOf('-') + 1));
    const found = await this.#readEdits([keysOf(log)[1], editsKeyOf(log)], [reader, ...sequences]);
    return found.map((stored) => parseEntry(...stored));
  }

  /** Gives each edited message the text that `reader` sees. Returns the bytes read. */
  async applyEdits(log: Log, messages: MessageEvent[], reader: string): Promise<number> {
    const byCursor = new Map(messages.map((message) => [message.cursor!, message]));
    const edits = await this.editsOf(log, [...byCursor.keys()], reader);
    for (const { edit } of edits) {
      const message = byCursor.get(edit!.messageCursor);
      if (message) Object.assign(message, { text: edit!.text, editedAt: edit!.at });
    }
    return edits.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  #revise(log: Log, script: Script<string>, args: (string | number)[]): Promise<RevisionError | undefined> {
    return this.#replicas.forMessage(log.key, async () => {
      const reply = await script(revisionKeysOf(log), args);
      if (!/^\d/.test(reply)) return reply as RevisionError;
      this.#logs.verifyLater(log, reply);
      return undefined;
    });
  }
}

/** `messageCursor` must follow `type`, where a gateway finds it without parsing the event. */
function subjectOf({ cursor, log, message }: FoundMessage): Pick<EditedEvent, 'messageCursor' | 'channel' | 'id'> {
  return { messageCursor: cursor, channel: log.channel, id: message.id };
}

function revisionKeysOf(log: Log): string[] {
  return [...mailboxKeysOf(log), editsKeyOf(log)];
}

function argsOf(
  { log, cursor }: FoundMessage,
  retention: Retention,
  actor: string,
  event: object,
): (string | number)[] {
  return [log.channel, retention.history, retentionMs(retention), actor, cursor, JSON.stringify(event)];
}
