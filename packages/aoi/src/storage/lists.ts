import { withRoom } from './with-room.ts';

const NEVER_SHRUNK = 4096;

/**
 * One unordered list of handles for each handle, all in one array. A list that outgrows its block gets a new block at
 * the end. When the array is full, its lists are compacted into a spare array, so lists resize without allocating.
 */
export class Lists {
  /** Replaced by `resize`, `push` and `migrate`, which may also move any list. */
  items: Int32Array = new Int32Array(0);
  /** During a rewrite, the old array, which holds the lists that have not migrated yet. */
  former: Int32Array | undefined = undefined;
  private spare = this.items;
  /** Start, length and block size of each list in turn. */
  private heads = this.items;
  private top = 0;
  /** The sum of the block sizes. */
  private used = 0;

  /** Makes room for owners below `capacity`, and frees memory if most of it is unused. */
  prepare(capacity: number): void {
    this.heads = withRoom(this.heads, capacity * 3);
    if (Math.max(this.items.length, this.spare.length) <= NEVER_SHRUNK + this.used * 16 + capacity * 4) return;
    this.spare = new Int32Array(0);
    this.repack(0);
    this.spare = new Int32Array(0);
  }

  start(owner: number): number {
    return this.heads[owner * 3]!;
  }

  length(owner: number): number {
    return this.heads[owner * 3 + 1]!;
  }

  /** Sets a list's length, keeping the items that fit. During a rewrite, only the last migrated list may be resized. */
  resize(owner: number, length: number): void {
    const { heads } = this;
    const head = owner * 3;
    if (this.former !== undefined) {
      this.top = heads[head]! + length;
      if (this.top > this.items.length) this.items = withRoom(this.items, this.top);
      heads[head + 2] = length;
    } else if (length > heads[head + 2]! || length * 8 < heads[head + 2]!) this.relocate(owner, length);
    heads[head + 1] = length;
  }

  push(owner: number, item: number): void {
    const length = this.length(owner);
    if (length === this.heads[owner * 3 + 2]) this.relocate(owner, length + 1);
    this.items[this.start(owner) + length] = item;
    this.heads[owner * 3 + 1] = length + 1;
  }

  /** The index in `items` of this item of the list, or -1. */
  locate(owner: number, item: number): number {
    const { items } = this;
    for (let at = this.start(owner), end = at + this.length(owner); at < end; at++) if (items[at] === item) return at;
    return -1;
  }

  removeAt(owner: number, at: number): void {
    const length = this.length(owner) - 1;
    this.items[at] = this.items[this.start(owner) + length]!;
    this.resize(owner, length);
  }

  /** Copies a list to the start of `into`, and returns its length. */
  read(owner: number, into: Int32Array): number {
    const { items } = this;
    const start = this.start(owner);
    const length = this.length(owner);
    for (let i = 0; i < length; i++) into[i] = items[start + i]!;
    return length;
  }

  /**
   * Empties every list. Each keeps a block that fits its last length, since it will probably reach that length again.
   */
  clear(): void {
    for (let owner = 0; owner * 3 < this.heads.length; owner++) {
      this.resize(owner, this.length(owner));
      this.heads[owner * 3 + 1] = 0;
    }
  }

  /**
   * Starts a rewrite, which lays the lists out in the order of the `migrate` calls. The next tick reads them in about
   * that order, so its memory access is sequential. The caller must migrate every list that it did not resize to 0.
   */
  beginRewrite(): void {
    this.former = this.items;
    this.items = withRoom(this.spare, this.used);
    this.top = 0;
  }

  /** During a rewrite, gives a list its new block, to which the caller copies the items. Returns where it starts. */
  migrate(owner: number): number {
    if (this.former === undefined) return this.start(owner);
    const start = this.top;
    const end = start + this.length(owner);
    if (end > this.items.length) this.items = withRoom(this.items, end);
    this.heads[owner * 3] = start;
    return start;
  }

  endRewrite(): void {
    this.spare = this.former!;
    this.former = undefined;
    this.used = this.top;
  }

  private relocate(owner: number, length: number): void {
    const { heads } = this;
    const room = length === 0 ? 0 : length + (length >> 1) + 3;
    if (this.top + room > this.items.length) this.repack(room);
    const { items, top } = this;
    const from = this.start(owner);
    for (let i = Math.min(length, this.length(owner)) - 1; i >= 0; i--) items[top + i] = items[from + i]!;
    this.used += room - heads[owner * 3 + 2]!;
    this.top += room;
    heads[owner * 3] = top;
    heads[owner * 3 + 2] = room;
  }

  private repack(extra: number): void {
    const { heads, items } = this;
    // Leaves enough slack to amortise the next repack, which visits every owner.
    const packed = withRoom(this.spare, this.used + extra + (this.used >> 1) + (heads.length >> 2));
    let top = 0;
    for (let head = 0; head < heads.length; head += 3) {
      for (let i = 0; i < heads[head + 1]!; i++) packed[top + i] = items[heads[head]! + i]!;
      heads[head] = top;
      top += heads[head + 2]!;
    }
    this.spare = items;
    this.items = packed;
    this.top = top;
  }
}
