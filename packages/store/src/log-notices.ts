import type { MemberChange } from '@earshot/protocol';

/** Entries were appended. They follow the cursor `follows` and end at `last`. */
export interface Appended {
  kind: 'appended';
  follows: string;
  last: string;
  rev: number;
  /** One event a line. A line that starts with `AUTHOR_ONLY` is shown to its author alone. */
  lines: Buffer;
}

/** The log's owner changed. Without `member`, whoever holds a copy must read it again. */
export interface Changed {
  kind: 'changed';
  before: number;
  rev: number;
  member: MemberNotice | undefined;
}

/** News that changes nothing in Redis, such as a member coming online. */
export interface Passing {
  kind: 'passing';
  member: MemberNotice;
}

export interface MemberNotice {
  player: string;
  change: MemberChange;
}

export type LogNotice = Appended | Changed | Passing;

export const AUTHOR_ONLY = '!';

/** Reads what is published on a log's topic: a letter, a header line and a body. */
export function parseLogNotice(payload: Buffer): LogNotice {
  const headerEnd = payload.indexOf('\n');
  const [first = '', second = '', third = ''] = payload.toString('latin1', 1, headerEnd).split(' ');
  const body = payload.subarray(headerEnd + 1);
  const letter = String.fromCharCode(payload[0]!);
  if (letter === 'M') return { kind: 'appended', follows: first, last: second, rev: Number(third), lines: body };
  const member = body.length > 0 ? JSON.parse(body.toString()) : undefined;
  if (letter === 'C') return { kind: 'changed', before: Number(first), rev: Number(second), member };
  return { kind: 'passing', member };
}

export function passingNotice(member: MemberNotice): string {
  return `P\n${JSON.stringify(member)}`;
}
