import { compareCursors } from '@earshot/protocol/codes';

export interface Verdict {
  acknowledged: number;
  /** Acknowledged messages that reached a member, counted once for each member. */
  delivered: number;
  gaps: number;
  /** Did not reach a member, who was told with a `gap` at that point. */
  lostAnnounced: number;
  lostUnannounced: number;
  duplicated: number;
  reordered: number;
  /** Reached someone that they were not for. */
  stray: number;
  /** The first few violations, in words. */
  examples: string[];
}

type Violation = 'lostUnannounced' | 'duplicated' | 'reordered' | 'stray';

interface Sent {
  sender: string;
  channel: string;
  members: readonly string[];
  acknowledged: boolean;
  /** From the acknowledgement, or from whoever heard it: a whisper's answer has none. */
  cursor?: string | undefined;
}

/** What one member has heard on one channel. */
interface Ear {
  heard: Set<number>;
  cursor: string;
  lastFrom: Map<string, number>;
  /** Each excuses the messages after `from`, up to `to`. */
  gaps: { from: string; to: string }[];
}

/**
 * Holds the promise against what clients saw: an acknowledged message reaches each member once and in order, or that
 * member gets a `gap` that spans it. Messages are numbered as they are said, and a text is its number.
 */
export class Ledger {
  private readonly sent: Sent[] = [];
  private readonly ears = new Map<string, Ear>();
  private readonly counts = { acknowledged: 0, gaps: 0, lostUnannounced: 0, duplicated: 0, reordered: 0, stray: 0 };
  private readonly examples: string[] = [];

  get acknowledged(): number {
    return this.counts.acknowledged;
  }

  /** `cursor` is where the member's delivery starts. */
  listen(member: string, channel: string, cursor: string): void {
    this.ears.set(`${member} ${channel}`, { heard: new Set(), cursor, lastFrom: new Map(), gaps: [] });
  }

  /** Returns the message's number. */
  say(sender: string, channel: string, members: readonly string[]): number {
    return this.sent.push({ sender, channel, members, acknowledged: false }) - 1;
  }

  acknowledge(message: number, cursor?: string): void {
    const sent = this.sent[message]!;
    sent.acknowledged = true;
    this.counts.acknowledged++;
    if (cursor) this.place(message, cursor);
  }

  hear(member: string, channel: string, message: number, cursor: string): void {
    const [sent, ear] = [this.sent[message], this.ears.get(`${member} ${channel}`)];
    const what = `${member} heard ${message} on ${channel} at ${cursor}, after ${ear?.cursor}`;
    // The sender of a whisper hears it too, from a log of its own.
    const isEcho = channel === 'whisper' && sent?.sender === member;
    const isForMember = ear && sent?.channel === channel && (isEcho || sent.members.includes(member));
    if (!isForMember || ear.heard.has(message)) {
      this.note(isForMember ? 'duplicated' : 'stray', what);
      return;
    }
    const overtook = message < (ear.lastFrom.get(sent.sender) ?? -1);
    if (overtook || compareCursors(cursor, ear.cursor) <= 0) this.note('reordered', what);
    else if (!isEcho) this.place(message, cursor);
    ear.heard.add(message);
    ear.lastFrom.set(sent.sender, message);
    ear.cursor = cursor;
  }

  gap(member: string, channel: string, cursor: string): void {
    const ear = this.ears.get(`${member} ${channel}`)!;
    ear.gaps.push({ from: ear.cursor, to: cursor });
    ear.cursor = cursor;
    this.counts.gaps++;
  }

  verdict(): Verdict {
    const verdict = { ...this.counts, delivered: 0, lostAnnounced: 0, examples: [...this.examples] };
    for (const [message, { channel, members, acknowledged, cursor }] of this.sent.entries()) {
      for (const member of acknowledged ? members : []) {
        const { heard, gaps } = this.ears.get(`${member} ${channel}`)!;
        const spans = ({ from, to }: Ear['gaps'][number]): boolean =>
          !cursor || (compareCursors(from, cursor) < 0 && compareCursors(cursor, to) <= 0);
        if (heard.has(message)) verdict.delivered++;
        else if (gaps.some(spans)) verdict.lostAnnounced++;
        else if (++verdict.lostUnannounced <= 5)
          verdict.examples.push(`${member} missed ${message}: ${channel} ${cursor}`);
      }
    }
    return verdict;
  }

  /** One order for everyone means one place for each message. */
  private place(message: number, cursor: string): void {
    const sent = this.sent[message]!;
    sent.cursor ??= cursor;
    if (sent.cursor !== cursor) this.note('reordered', `${message} is at both ${sent.cursor} and ${cursor}`);
  }

  private note(violation: Violation, what: string): void {
    if (++this.counts[violation] <= 5) this.examples.push(`${violation}: ${what}`);
  }
}
