import { cursorTime, type Partner } from '@earshot/protocol';
import { type Keys, keysOf, type Log } from '../keys.ts';
import { type EntryHeader, headerOf } from '../logs/entries.ts';
import { type Retention, retentionMs } from '../logs/retention.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { FORGET_PARTY, LINES_AT, OUTLINE } from './outline-scripts.ts';

export const OUTLINE_SUFFIX = ':outline';
/** By default no log holds more, so counts are exact however many entries are the reader's own or hidden from them. */
const CHANNEL_ROWS = 1000;
const MAILBOX_ROWS = 3000;

/** A message, without its text. */
export interface OutlineRow extends EntryHeader {
  authorOnly: boolean;
  /** In a mailbox, the other side of a whisper. */
  partner: Partner;
}

export interface Outline {
  /** Newest first. They are parsed as they are read, so stopping early saves the rest. */
  rows(): Generator<OutlineRow>;
  /** The cost of the call: the outline's size, and what Redis read from the log to update it. */
  bytes: number;
  entriesRead: number;
  bytesRead: number;
}

/** Says who wrote each of a log's newest entries, so that counting and grouping them reads no text. */
export class Outlines {
  readonly #keys: Keys;
  readonly #outline;
  readonly #linesAt;
  readonly #forgetParty;

  constructor(redis: RedisConnection, keys: Keys) {
    this.#keys = keys;
    this.#outline = redis.script<[] | [string, number, number]>(OUTLINE);
    this.#linesAt = redis.script<string[]>(LINES_AT);
    this.#forgetParty = redis.script<null>(FORGET_PARTY);
  }

  /** Undefined if the player is not in the channel. */
  ofChannel(channel: string, retention: Retention, player: string): Promise<Outline | undefined> {
    return this.#read(this.#keys.channel(channel), retention, player, [CHANNEL_ROWS, player, 0]);
  }

  /** Of all the player's whispers, or of those with one partner. */
  async ofMailbox(player: string, retention: Retention, partner?: Partner): Promise<Outline> {
    const only = partner === undefined ? [] : [partner ?? ''];
    return (await this.#read(this.#keys.player(player), retention, player, [MAILBOX_ROWS, player, 1, ...only]))!;
  }

  /** The stored line at each cursor, or '' if it is gone. It stops after the line that exceeds `bytes`. */
  async linesAt(log: Log, cursors: string[], bytes: number): Promise<string[]> {
    return cursors.length === 0 ? [] : this.#linesAt([keysOf(log)[1]], [bytes, ...cursors]);
  }

  /** Deletes the outline with this key if it names the player. It is built again when it is next needed. */
  async forget(key: string, player: string): Promise<void> {
    await this.#forgetParty([key], [player]);
  }

  async #read(log: Log, retention: Retention, player: string, args: (string | number)[]): Promise<Outline | undefined> {
    const reply = await this.#outline([...keysOf(log), log.key + OUTLINE_SUFFIX], args);
    if (reply.length === 0) return undefined;
    const [text, entriesRead, bytesRead] = reply;
    const keptMs = retentionMs(retention);
    const since = keptMs > 0 ? Date.now() - keptMs : 0;
    return { rows: () => parseRows(text, player, since), bytes: text.length, entriesRead, bytesRead };
  }
}

/** Leaves out what has expired but is not trimmed yet. */
function* parseRows(text: string, owner: string, since: number): Generator<OutlineRow> {
  for (let end = text.length - 1, start = 0; end > 0; end = start - 1) {
    start = text.lastIndexOf('\n', end - 1) + 1;
    const originAt = text.indexOf(' ', start) + 1;
    const markAt = text.indexOf(' ', originAt) + 1;
    const partyAt = text.indexOf(' ', markAt) + 1;
    const cursor = text.slice(start, originAt - 1);
    if (since > 0 && cursorTime(cursor) < since) return;
    if (text[markAt] === '-') continue;
    const party: string = JSON.parse(text.slice(partyAt, end));
    const { author, kind } = headerOf(
      cursor,
      text.slice(originAt, markAt - 1),
      text[markAt + 1] === 'o' ? owner : party,
    );
    yield { cursor, author, kind, authorOnly: text[partyAt - 2] === '!', partner: party || null };
  }
}
