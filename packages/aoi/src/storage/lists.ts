import { withRoom } from './int-list.ts';

const SMALLEST_BLOCK = 4;
const NEVER_SHRUNK = 4096;
const NONE = -1;

/**
 * One unordered list of handles for each handle, all in one array. A list lives in a block whose size is a power of
 * two, and freed blocks are reused, so lists grow and shrink without allocating.
 */
export class Lists {
  /** Replaced by `resize` and `push`, which may also move any list. */
  items: Int32Array = new Int32Array(0);
  /** Start, length and block size of each list in turn. */
  private heads: Int32Array = new Int32Array(0);
  /** The first free block of each size. A free block's first item points to the next. */
  private readonly free: number[] = [];
  private top = 0;
  private used = 0;

  /** Makes room for owners below `capacity`, and gives back memory if most of it has fallen idle. */
  prepare(capacity: number): void {
    this.heads = withRoom(this.heads, capacity * 3);
    if (this.items.length > NEVER_SHRUNK && this.used * 8 < this.items.length) this.repack(0);
  }

  start(owner: number): number {
    return this.heads[owner * 3]!;
  }

  length(owner: number): number {
    return this.heads[owner * 3 + 1]!;
  }

  /** Sets a list's length, keeping the items that still fit. */
  resize(owner: number, length: number): void {
    const room = this.heads[owner * 3 + 2]!;
    if (length > room || length * 8 < room) this.relocate(owner, length);
    this.heads[owner * 3 + 1] = length;
  }

  push(owner: number, item: number): void {
    const length = this.length(owner);
    if (length === this.heads[owner * 3 + 2]) this.relocate(owner, length + 1);
    this.items[this.start(owner) + length] = item;
    this.heads[owner * 3 + 1] = length + 1;
  }

  /** Where `items` holds this item of the list, or -1. */
  locate(owner: number, item: number): number {
    const { items } = this;
    for (let at = this.start(owner), end = at + this.length(owner); at < end; at++) if (items[at] === item) return at;
    return NONE;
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

  /** Empties every list. Each keeps a block fit for its last length, since it is likely to be refilled alike. */
  clear(): void {
    for (let owner = 0; owner * 3 < this.heads.length; owner++) {
      this.resize(owner, this.length(owner));
      this.heads[owner * 3 + 1] = 0;
    }
  }

  private relocate(owner: number, length: number): void {
    const { heads, free } = this;
    const room = length === 0 ? 0 : Math.max(SMALLEST_BLOCK, 1 << (32 - Math.clz32(length - 1)));
    const to = room === 0 ? 0 : this.take(room);
    const from = this.start(owner);
    const oldRoom = heads[owner * 3 + 2]!;
    this.items.copyWithin(to, from, from + Math.min(length, this.length(owner)));
    if (oldRoom > 0) {
      this.items[from] = free[sizeClass(oldRoom)]!;
      free[sizeClass(oldRoom)] = from;
    }
    this.used += room - oldRoom;
    heads[owner * 3] = to;
    heads[owner * 3 + 2] = room;
  }

  private take(room: number): number {
    const { free } = this;
    while (free.length <= sizeClass(room)) free.push(NONE);
    const block = free[sizeClass(room)]!;
    if (block !== NONE) {
      free[sizeClass(room)] = this.items[block]!;
      return block;
    }
    if (this.top + room > this.items.length) this.repack(room);
    this.top += room;
    return this.top - room;
  }

  private repack(extra: number): void {
    const { heads, items } = this;
    const packed = new Int32Array((this.used + extra) * 2);
    let top = 0;
    for (let head = 0; head < heads.length; head += 3) {
      for (let i = 0; i < heads[head + 1]!; i++) packed[top + i] = items[heads[head]! + i]!;
      heads[head] = top;
      top += heads[head + 2]!;
    }
    this.items = packed;
    this.top = top;
    this.free.fill(NONE);
  }
}

function sizeClass(room: number): number {
  return 31 - Math.clz32(room);
}
