// This file imports nothing, so that a browser bundle can take the codes without the schemas.

export const ERROR_CODES = [
  'bad_request',
  'forbidden',
  'not_found',
  'conflict',
  'not_in_scene',
  'too_long',
  'full',
  'rate_limited',
  'muted',
  'rejected',
  'unavailable',
] as const;
export type ErrorCode = (typeof ERROR_CODES)[number];

export const CloseCode = {
  frameTooBig: 1009,
  restarting: 1012,
  unavailable: 1013,
  tokenExpired: 4001,
  noHello: 4002,
  tooSlow: 4008,
  badToken: 4500,
  replaced: 4501,
  kicked: 4502,
  banned: 4503,
  tooManyCompanions: 4504,
} as const;
export type CloseCode = (typeof CloseCode)[keyof typeof CloseCode];

export function mayReconnect(closeCode: number): boolean {
  return closeCode !== CloseCode.frameTooBig && closeCode < CloseCode.badToken;
}

/** The maximum size of a frame to or from a player. */
export const FRAME_BYTES: number = 16 * 1024;
export const SERVER_FRAME_BYTES: number = 1024 * 1024;

export interface RefusalDetails {
  retryAfterMs?: number;
  /** When a mute ends, in ms since 1970; null if it is permanent. */
  until?: number | null;
}

/** An error that refuses a request. The client sees its code and message. */
export class Refusal extends Error {
  override readonly name: string = 'Refusal';
  readonly code: ErrorCode;
  readonly details: RefusalDetails;

  constructor(code: ErrorCode, message: string, details: RefusalDetails = {}) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

/** The cursor before every entry of a log. */
export const START_CURSOR = '0-0';

/** When a cursor's entry was written, in ms since 1970 by Redis's clock. */
export function cursorTime(cursor: string): number {
  return Number.parseInt(cursor, 10);
}

/** Orders two cursors of one channel: negative if `a` comes first. A cursor is `<epoch>-<sequence number>`. */
export function compareCursors(a: string, b: string): number {
  if (a === b) return 0;
  const dashA = a.indexOf('-');
  const dashB = b.indexOf('-');
  const byEpoch = numberIn(a, 0, dashA) - numberIn(b, 0, dashB);
  return byEpoch || numberIn(a, dashA + 1, a.length) - numberIn(b, dashB + 1, b.length);
}

/** A cursor's sequence number. */
export function sequenceOf(cursor: string): number {
  return numberIn(cursor, cursor.indexOf('-') + 1, cursor.length);
}

/** Reads digits in place, which is several times faster than `Number` on a slice. */
function numberIn(text: string, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) value = 10 * value + (text.charCodeAt(at) - 48);
  return value;
}
