import { hash } from 'node:crypto';
import { compareCursors, cursorTime, MAX_UNREAD, type Partner, Refusal, START_CURSOR } from '@earshot/protocol';
import { type ConversationId, markerField, type OutlineRow } from '@earshot/store';
import type { Player } from '../sessions/player.ts';

const PAGE_TOKEN = /^(\d{1,15}) (\d{1,15}-\d{1,15}) ([\w-]{12})$/;

/** A conversation before its last message has been read from the log. */
export interface Summary extends ConversationId {
  unread: number;
  last: OutlineRow | undefined;
  /** The cursor by which it is ordered. */
  position: string;
}

/**
 * Where a page starts. All pages order conversations as they stood at the time of the first, so a message that arrives
 * in between makes none repeat or go missing.
 */
export interface PageStart {
  asOf: number;
  position: string;
  tieBreak: string;
}

export function parsePageStart(after: string): PageStart {
  const [, asOf, position, tieBreak] = PAGE_TOKEN.exec(after) ?? [];
  if (tieBreak === undefined) throw new Refusal('bad_request', 'after must be the next of an earlier page');
  return { asOf: Number(asOf), position: position!, tieBreak };
}

/** Works out one player's conversations from the outlines of their logs. */
export class ConversationList {
  readonly #player: Player;
  readonly #markers: Map<string, string>;
  readonly #start: PageStart | undefined;
  readonly #summaries: Summary[] = [];
  readonly #partners = new Map<Partner, Summary>();
  /** How many rows were looked at. */
  rowsRead = 0;

  constructor(player: Player, markers: Map<string, string>, start: PageStart | undefined) {
    this.#player = player;
    this.#markers = markers;
    this.#start = start;
  }

  /** Nothing up to `joinedAt` is unread, and nothing up to `hiddenUpTo` is shown. */
  addChannel(channel: string, rows: Iterable<OutlineRow>, joinedAt = START_CURSOR, hiddenUpTo = START_CURSOR): void {
    const summary = this.#add({ channel });
    const marker = later(this.#markers.get(channel), joinedAt);
    for (const row of rows) {
      if (compareCursors(row.cursor, hiddenUpTo) <= 0) break;
      if (!this.#isShown(row, false)) continue;
      if (!this.#count(summary, row, marker) && summary.position !== START_CURSOR) break;
    }
  }

  addWhispers(rows: Iterable<OutlineRow>): void {
    const markers = new Map<Partner, string>();
    for (const row of rows) {
      if (!this.#isShown(row, true)) continue;
      const summary = this.#partners.get(row.partner) ?? this.#addPartner(row.partner);
      if (!markers.has(row.partner)) {
        markers.set(row.partner, later(this.#markers.get(markerField(summary)), this.#markers.get('whisper')));
      }
      this.#count(summary, row, markers.get(row.partner)!);
    }
  }

  /** Keeps a partner listed whose whispers have all been pushed out of the mailbox by newer ones. */
  addContact(partner: string, at: number): void {
    if (!this.#partners.has(partner) && this.#player.hears(partner, false))
      this.#addPartner(partner).position = `${at}-0`;
  }

  /** The conversations from the page's start on, newest first. */
  sorted(): Summary[] {
    const start = this.#start;
    const isOnward = (summary: Summary): boolean =>
      !start || (compareCursors(start.position, summary.position) || compare(start.tieBreak, tieBreakOf(summary))) > 0;
    return this.#summaries
      .filter(isOnward)
      .sort((a, b) => compareCursors(b.position, a.position) || compare(tieBreakOf(b), tieBreakOf(a)));
  }

  /** The `after` for the page that follows this conversation. */
  pageAfter(summary: Summary): string {
    const asOf = this.#start?.asOf ?? Math.max(...this.#summaries.map(({ position }) => cursorTime(position)));
    return `${asOf} ${summary.position} ${tieBreakOf(summary)}`;
  }

  #add(id: ConversationId): Summary {
    const summary = { ...id, unread: 0, last: undefined, position: START_CURSOR };
    this.#summaries.push(summary);
    return summary;
  }

  #addPartner(partner: Partner): Summary {
    const summary = this.#add({ channel: 'whisper', with: partner });
    this.#partners.set(partner, summary);
    return summary;
  }

  #isShown({ author, kind, authorOnly }: OutlineRow, isWhisper: boolean): boolean {
    this.rowsRead++;
    return this.#player.hears(author, authorOnly) && this.#player.receives(author, kind, isWhisper);
  }

  /** Takes a conversation's messages from the newest back. Returns whether older ones may still be unread. */
  #count(summary: Summary, row: OutlineRow, marker: string): boolean {
    summary.last ??= row;
    if (summary.position === START_CURSOR && cursorTime(row.cursor) <= (this.#start?.asOf ?? Infinity))
      summary.position = row.cursor;
    if (summary.unread === MAX_UNREAD || compareCursors(row.cursor, marker) <= 0) return false;
    if (row.author !== this.#player.id) summary.unread++;
    return true;
  }
}

const compare = (a: string, b: string): number => (a < b ? -1 : Number(a > b));
const later = (a = START_CURSOR, b = START_CURSOR): string => (compareCursors(a, b) > 0 ? a : b);

/** A digest, because an id may be too long for a page's `next`. */
function tieBreakOf(id: ConversationId): string {
  return hash('sha1', markerField(id), 'base64url').slice(0, 12);
}
