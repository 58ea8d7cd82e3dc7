import type { MemberChange } from '@earshot/protocol';
import { keyPart } from '../keys.ts';
import type { HeaderRow, PackedEntries } from './entries.ts';

const NEWLINE = 0x0a;

/** Entries were appended. They follow the cursor `follows` and end at `last`. */
export interface Appended extends PackedEntries {
  kind: 'appended';
  follows: string;
  last: string;
  rev: number;
}

/** The channel or player that owns the log changed. Without `member`, a process with a copy must reload it. */
export interface Changed {
  kind: 'changed';
  before: number;
  rev: number;
  /** The log's head at that moment, or empty if the notice lacks it. */
  head: string;
  member: MemberNotice | undefined;
}

/** The revision of a log's owner before a change, and after it. */
export type Revisions = Pick<Changed, 'before' | 'rev'>;

/** A notice that changes nothing in Redis, such as a member coming online. */
export interface Ephemeral {
  kind: 'passing';
  member: MemberNotice;
}

export interface MemberNotice {
  player: string;
  change: MemberChange | 'typing';
}

/** An event for a player's connections, which is not logged. */
export interface Relayed {
  kind: 'relayed';
  event: Buffer;
  /** What a player who may not receive free text gets in its place. */
  withoutText: Buffer | undefined;
  /** The generation of a connection that is not to get it, or 0. */
  except: number;
  /** The player who caused it. One who blocks them does not get it. */
  from: string | undefined;
}

/** What a player's connections have together spent: the ms until each of their limits is refilled. */
export interface Spent {
  kind: 'spent';
  refillTimes: Record<string, number>;
}

export type LogNotice = Appended | Changed | Ephemeral | Relayed | Spent;

/** Reads what is published on a log's topic: a letter, a header line and a body. */
export function parseLogNotice(payload: Buffer): LogNotice {
  const headerEnd = payload.indexOf(NEWLINE);
  const [first = '', second = '', third = ''] = payload.toString('latin1', 1, headerEnd).split(' ');
  const letter = String.fromCharCode(payload[0]!);
  if (letter === 'M') {
    const split = payload.indexOf(NEWLINE, headerEnd + 1);
    const headers = payload.subarray(headerEnd + 1, split);
    const lines = payload.subarray(split + 1);
    return { kind: 'appended', follows: first, last: second, rev: Number(third), headers, lines };
  }
  const body = payload.subarray(headerEnd + 1);
  if (letter === 'L') return { kind: 'spent', refillTimes: JSON.parse(body.toString()) };
  if (letter === 'E') {
    const split = body.indexOf('\n');
    const [event, withoutText] = split < 0 ? [body] : [body.subarray(0, split), body.subarray(split + 1)];
    return {
      kind: 'relayed',
      event,
      withoutText,
      except: Number(first),
      from: decodeURIComponent(second) || undefined,
    };
  }
  const member = body.length > 0 ? JSON.parse(body.toString()) : undefined;
  if (letter === 'C') return { kind: 'changed', before: Number(first), rev: Number(second), head: third, member };
  return { kind: 'passing', member };
}

/** The notice that would have been published for one entry. `start` is its event without the closing brace. */
export function appendedNotice(follows: string, rev: number, start: string, header: HeaderRow): Appended {
  const [last] = header;
  const lines = Buffer.from(`${start},"cursor":"${last}"}`);
  return { kind: 'appended', follows, last, rev, headers: [header], lines };
}

export function ephemeralNotice(member: MemberNotice): string {
  return `P\n${JSON.stringify(member)}`;
}

export function relayedNotice(event: object, except: number, from: string, withoutText?: object): string {
  const secondLine = withoutText ? `\n${JSON.stringify(withoutText)}` : '';
  return `E${except} ${keyPart(from)}\n${JSON.stringify(event)}${secondLine}`;
}
