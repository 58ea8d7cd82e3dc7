import type { MessageKind } from '@earshot/protocol';

/** An event that starts with this is shown to its author alone. */
export const AUTHOR_ONLY = '!';

/**
 * The name of the field that holds an entry's author: `server` for a game server, `own` for a player's copy of their
 * whisper, `preset` for a player's preset, or else `from`.
 */
export type Origin = 'from' | 'own' | 'preset' | 'server';

/** What decides who is shown an entry. It travels beside the event, so nobody has to parse that. */
export interface EntryHeader {
  cursor: string;
  /** Null for the system. */
  author: string | null;
  kind: MessageKind;
}

export type HeaderRow = [cursor: string, origin: Origin, author: string];

/** Consecutive entries of a log, as Redis sends them. */
export interface PackedEntries {
  /** One event a line. */
  lines: Buffer;
  /** For `unpackHeaders`, perhaps as JSON. Most readers never need them. */
  headers: Buffer | string | HeaderRow[];
}

/** An entry that has an author counts as a player's free text unless it says otherwise. */
export function headerOf(cursor: string, origin: string, author: string): EntryHeader {
  if (author === '') return { cursor, author: null, kind: 'system' };
  return { cursor, author, kind: origin === 'server' ? 'system' : origin === 'preset' ? 'preset' : 'text' };
}

export function unpackHeaders({ headers }: PackedEntries): EntryHeader[] {
  const rows: HeaderRow[] = Array.isArray(headers) ? headers : JSON.parse(headers.toString() || '[]');
  return rows.map((row) => headerOf(...row));
}

export function originOf(kind: MessageKind | undefined): Origin {
  return kind === 'system' ? 'server' : kind === 'preset' ? 'preset' : 'from';
}
