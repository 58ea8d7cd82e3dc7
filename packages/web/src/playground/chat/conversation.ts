import { compareCursors, type Message, type Player } from '@earshot/client';
import { START_CURSOR } from '@earshot/protocol/codes';

const PAGE = 30;
const KEPT_LINES = 500;
const TYPING_SHOWN_MS = 5000;

export interface Note {
  id: string;
  at: number;
  note: string;
  isError: boolean;
}

export type Line = Message | Note;

/** A whisper partner: an id, null for the system, or a name that the gateway has yet to find. */
export type Partner = string | null | { name: string };

/** One channel, or the whispers with one partner. Its audience never changes, and it has a draft of its own. */
export class Conversation {
  readonly channel: string;
  readonly partner: Partner | undefined;
  lines: Line[] = [];
  draft = '';
  /** The message that the draft will replace. */
  editing: Message | undefined;
  /** Who is typing, each with the timer that ends it. */
  readonly typists = new Map<string, number>();
  readonly #player: Player;
  readonly #changed: () => void;
  /** Where the next page of history ends: undefined before the first page, and null after the last. */
  #before: string | null | undefined = null;
  #isLoading = false;
  /** The server's count, and the cursor up to which it holds. Later messages are counted here. */
  #counted = { unread: 0, cursor: START_CURSOR };
  #readTo = START_CURSOR;
  #unreadInScene = 0;

  constructor(player: Player, changed: () => void, channel: string, partner?: Partner) {
    this.#player = player;
    this.#changed = changed;
    this.channel = channel;
    this.partner = partner;
    this.reset();
  }

  /** `local`, `scene`, `world`, `whisper`, or a channel's type, such as `team`. */
  get kind(): string {
    return this.channel.split(':', 1)[0]!;
  }

  get isInScene(): boolean {
    return this.channel === 'local' || this.channel === 'scene';
  }

  get isGroup(): boolean {
    return this.channel.includes(':');
  }

  get messages(): Message[] {
    return this.lines.filter((line) => 'text' in line);
  }

  get isLoaded(): boolean {
    return this.#before !== undefined;
  }

  get hasEarlier(): boolean {
    return typeof this.#before === 'string';
  }

  get unread(): number {
    if (this.isInScene) return this.#unreadInScene;
    const { unread, cursor } = this.#counted;
    const isRead = compareCursors(cursor, this.#readTo) <= 0;
    const later = this.messages.filter(
      (message) =>
        message.from !== this.#player.id &&
        compareCursors(message.cursor ?? START_CURSOR, isRead ? this.#readTo : cursor) > 0,
    );
    return (isRead ? 0 : unread) + later.length;
  }

  get #with(): string | null | undefined {
    return this.partner instanceof Object ? undefined : this.partner;
  }

  setCount(unread: number, cursor: string = START_CURSOR): void {
    this.#counted = { unread, cursor };
  }

  /** Another device has read this far. */
  setRead(cursor: string): void {
    if (compareCursors(cursor, this.#readTo) > 0) this.#readTo = cursor;
  }

  markRead(): void {
    if (this.unread === 0) return;
    this.#unreadInScene = 0;
    if (!this.isInScene) {
      this.setRead(this.#counted.cursor);
      this.setRead(this.messages.findLast(({ cursor }) => cursor)?.cursor ?? START_CURSOR);
      // A failure only brings the badge back after a reload.
      this.#player.markRead(this.channel, this.#readTo, { with: this.#with }).catch(() => {});
    }
    this.#changed();
  }

  async loadEarlier(): Promise<void> {
    if (this.#isLoading || this.#before === null) return;
    this.#isLoading = true;
    try {
      const page = await this.#player.history(this.channel, { with: this.#with, before: this.#before, limit: PAGE });
      const known = new Set(this.lines.map(({ id }) => id));
      this.lines = [...page.messages.filter(({ id }) => !known.has(id)), ...this.lines].sort((a, b) => a.at - b.at);
      this.#before = page.next;
      this.#changed();
    } finally {
      this.#isLoading = false;
    }
  }

  /** Forgets the messages, so that they are read again from history. */
  reset(): void {
    if (this.isInScene || this.partner instanceof Object) return;
    this.lines = this.lines.filter((line) => 'note' in line);
    this.#before = undefined;
    this.#readTo = START_CURSOR;
    this.setCount(0, this.channel === 'whisper' ? START_CURSOR : this.#player.channels.get(this.channel));
  }

  add(line: Line): void {
    if (this.lines.some(({ id }) => id === line.id)) return;
    if ('text' in line && line.from !== this.#player.id) {
      this.#unreadInScene++;
      this.setTyping(line.from ?? '', false);
    }
    if (this.lines.push(line) > KEPT_LINES) {
      this.lines.shift();
      this.#before = this.messages[0]?.cursor ?? null;
    }
    this.#changed();
  }

  setTyping(id: string, isTyping: boolean): void {
    clearTimeout(this.typists.get(id));
    if (isTyping)
      this.typists.set(
        id,
        setTimeout(() => this.setTyping(id, false), TYPING_SHOWN_MS),
      );
    else this.typists.delete(id);
    this.#changed();
  }
}
