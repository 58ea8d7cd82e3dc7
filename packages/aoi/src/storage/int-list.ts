import { withRoom } from './with-room.ts';

const NEVER_SHRUNK = 4096;
const IDLE_ROUNDS_BEFORE_SHRINKING = 64;

/** A list of integers that is refilled every tick. It allocates only to grow, or to shrink after long underuse. */
export class IntList {
  items: Int32Array = new Int32Array(8);
  length = 0;
  private idleRounds = 0;
  private window: Int32Array | undefined = undefined;

  /** Makes room for `extra` more items, and returns the array to write them to. */
  reserve(extra: number): Int32Array {
    if (this.length + extra > this.items.length) this.replace(withRoom(this.items, this.length + extra));
    return this.items;
  }

  push(item: number): void {
    this.reserve(1)[this.length++] = item;
  }

  pushPair(first: number, second: number): void {
    const items = this.reserve(2);
    items[this.length++] = first;
    items[this.length++] = second;
  }

  clear(): void {
    const roomy = this.items.length > NEVER_SHRUNK && this.length * 8 < this.items.length;
    this.idleRounds = roomy ? this.idleRounds + 1 : 0;
    if (this.idleRounds > IDLE_ROUNDS_BEFORE_SHRINKING) this.replace(new Int32Array(this.length * 4));
    this.length = 0;
  }

  /** The items as an array of their exact length, sharing this list's memory. */
  view(): Int32Array {
    if (this.window?.length !== this.length) this.window = this.items.subarray(0, this.length);
    return this.window;
  }

  private replace(items: Int32Array): void {
    this.items = items;
    this.window = undefined;
    this.idleRounds = 0;
  }
}
