import { compareCursors, type GapEvent } from '@earshot/protocol';
import { AUTHOR_ONLY, type EntryHeader, type PackedEntries, unpackHeaders } from '@earshot/store';
import type { Session } from '../sessions/session.ts';
import { ITEM_BYTES } from '../transport/frames.ts';
import { PRICES } from '../transport/prices.ts';

const NEWLINE = 0x0a;
const COMMA = 0x2c;
const AUTHOR_ONLY_BYTE = AUTHOR_ONLY.charCodeAt(0);
/** The start of a player's edit or deletion. */
const REVISION = /^\{"type":"\w+","messageCursor":"([\d-]+)"/;

interface Entry extends EntryHeader {
  event: Buffer;
  authorOnly: boolean;
}

/** Consecutive entries of a log, made ready once for all the subscribers on this gateway. */
export class Batch {
  readonly last: string;
  readonly #isWhispers: boolean;
  readonly #packed: PackedEntries;
  readonly #ends: number[] = [];
  /** The events with commas between, cut to fit frames: all that most subscribers need. */
  readonly #runs: Buffer[] = [];
  readonly #someAuthorOnly: boolean = false;
  #entries: Entry[] | undefined;
  #someRevisions: boolean | undefined;

  /** Changes `lines` in place: its line breaks become commas. */
  constructor(channel: string, packed: PackedEntries & { last: string }) {
    const { lines } = packed;
    this.last = packed.last;
    this.#isWhispers = channel === 'whisper';
    this.#packed = packed;
    let runStart = 0;
    for (let start = 0; start < lines.length; ) {
      const lineBreak = lines.indexOf(NEWLINE, start);
      const end = lineBreak < 0 ? lines.length : lineBreak;
      if (lineBreak >= 0) lines[lineBreak] = COMMA;
      if (lines[start] === AUTHOR_ONLY_BYTE) this.#someAuthorOnly = true;
      if (end - runStart > ITEM_BYTES && start > runStart) {
        this.#runs.push(lines.subarray(runStart, start - 1));
        runStart = start;
      }
      this.#ends.push(end);
      start = end + 1;
    }
    if (runStart < lines.length) this.#runs.push(lines.subarray(runStart));
  }

  /** What reading these entries from the log costs. */
  get price(): number {
    return PRICES.logEntry * this.#ends.length + PRICES.logByte * this.#packed.lines.length;
  }

  static gap(channel: string, cursor: string): Batch {
    const event: GapEvent = { type: 'gap', channel, cursor };
    return new Batch(channel, {
      lines: Buffer.from(JSON.stringify(event)),
      headers: [[cursor, 'from', '']],
      last: cursor,
    });
  }

  /** Returns how many events the player was sent. They get no edit of a message at or before `historyStart`. */
  sendTo(session: Session, historyStart?: string): number {
    const hidesRevisions = historyStart !== undefined && this.#hasRevisions();
    if (this.#someAuthorOnly || session.player.filtersMessages || hidesRevisions) {
      const shown = this.#split().filter(
        (entry) => this.#isShown(entry, session) && !(hidesRevisions && revisesUpTo(entry, historyStart)),
      );
      if (this.#someAuthorOnly || shown.length < this.#ends.length) {
        for (const { event } of shown) session.outbox.push(event);
        return shown.length;
      }
    }
    for (const run of this.#runs) session.outbox.push(run);
    return this.#ends.length;
  }

  /** The cursor of the last event that the player is shown, if there is one. */
  lastShownTo(session: Session): string | undefined {
    if (!this.#someAuthorOnly && !session.player.filtersMessages) return this.#ends.length > 0 ? this.last : undefined;
    const entries = this.#split();
    const shown = entries.findLast((entry) => this.#isShown(entry, session));
    return shown && (shown === entries.at(-1) ? this.last : shown.cursor);
  }

  #isShown({ author, kind, authorOnly }: Entry, { player }: Session): boolean {
    return player.hears(author, authorOnly) && player.receives(author, kind, this.#isWhispers);
  }

  #hasRevisions(): boolean {
    this.#someRevisions ??= this.#packed.lines.includes('"messageCursor"');
    return this.#someRevisions;
  }

  #split(): Entry[] {
    const { lines } = this.#packed;
    this.#entries ??= unpackHeaders(this.#packed).map(({ cursor, author, kind }, i) => {
      const start = i === 0 ? 0 : this.#ends[i - 1]! + 1;
      const authorOnly = lines[start] === AUTHOR_ONLY_BYTE;
      return { cursor, author, kind, authorOnly, event: lines.subarray(authorOnly ? start + 1 : start, this.#ends[i]) };
    });
    return this.#entries;
  }
}

function revisesUpTo({ event }: Entry, cursor: string): boolean {
  const revised = REVISION.exec(event.toString('latin1', 0, 80))?.[1];
  return revised !== undefined && compareCursors(revised, cursor) <= 0;
}
