import { cellOf, hashCell } from '../cells.ts';
import { DEFAULT_CELL_SIZE } from '../options.ts';
import { IntList } from '../storage/int-list.ts';
import { withRoom } from '../storage/with-room.ts';
import type { Strategy, World } from '../strategy.ts';
import { maySee, type Traits } from '../traits.ts';

const NONE = -1;
/** Cell numbers stop here, where adding one is still exact. */
const LAST_CELL = 2 ** 52;
/** With at least one crosser per this many buckets, it is faster to visit the crossers in cell order. */
const BUCKETS_PER_CROSSER = 32;

/** One side of a tick: the world before it or after it. */
interface Side {
  /** Where this side's column and row lie among an entity's four numbers in `cells`. */
  readonly offset: number;
  readonly traits: readonly (Traits | undefined)[];
}

/**
 * The view is the 3×3 cells around the watcher's. No sets are stored, and only a crossing costs anything: leaves come
 * from the old cells minus the new, and enters from the new minus the old.
 */
export class NineCell implements Strategy {
  private readonly before: Side;
  private readonly after: Side;
  private cells: Float64Array = new Float64Array(0);
  /** The entities that changed cell or traits in this tick, or were added or removed. */
  private readonly crossers = new IntList();
  private isCrosser: Uint8Array = new Uint8Array(0);
  /** A hash table of cells, whose buckets are chains linked through the entities. Crossers go to the front. */
  private heads: Int32Array = new Int32Array(0);
  private next: Int32Array = new Int32Array(0);
  private previous: Int32Array = new Int32Array(0);
  private readonly world: World;

  constructor(world: World) {
    this.world = world;
    this.before = { offset: 0, traits: world.entities.lastTraits };
    this.after = { offset: 2, traits: world.entities.traits };
  }

  tick(): void {
    const { before, after, crossers } = this;
    this.makeRoom();
    this.listCrossers();
    this.reportSide(before, after, this.world.leave);
    this.reportSide(after, before, this.world.enter);
    const { cells } = this;
    for (let i = 0; i < crossers.length; i++) {
      const handle = crossers.items[i]!;
      cells[handle * 4] = cells[handle * 4 + 2]!;
      cells[handle * 4 + 1] = cells[handle * 4 + 3]!;
      this.isCrosser[handle] = 0;
    }
    crossers.clear();
  }

  watching(watcher: number, into: Int32Array): number {
    return this.list(watcher, true, into);
  }

  watchers(target: number, into: Int32Array): number {
    return this.list(target, false, into);
  }

  private list(handle: number, asWatcher: boolean, into: Int32Array): number {
    const { cells, heads, next } = this;
    const { traits } = this.before;
    const layers = this.world.entities.layers.table;
    let count = 0;
    for (let cell = 0; cell < 9; cell++) {
      const column = cells[handle * 4]! + (cell % 3) - 1;
      const row = cells[handle * 4 + 1]! + ((cell / 3) | 0) - 1;
      for (let other = heads[hashCell(column, row) & (heads.length - 1)]!; other !== NONE; other = next[other]!) {
        if (other === handle || cells[other * 4] !== column || cells[other * 4 + 1] !== row) continue;
        if (asWatcher ? maySee(layers, traits[handle], traits[other]) : maySee(layers, traits[other], traits[handle])) {
          into[count++] = other;
        }
      }
    }
    return count;
  }

  private listCrossers(): void {
    const { changed, positions, traitsChanged } = this.world.entities;
    const cellSize = this.world.settings.cellSize ?? DEFAULT_CELL_SIZE;
    const { cells } = this;
    for (let i = 0; i < changed.length; i++) {
      const handle = changed.items[i]!;
      let crossed = traitsChanged[handle] === 1;
      for (let axis = 0; axis < 2; axis++) {
        const cell = Math.max(-LAST_CELL, Math.min(LAST_CELL, cellOf(positions[handle * 3 + axis]!, cellSize)));
        crossed ||= cell !== cells[handle * 4 + axis];
        cells[handle * 4 + 2 + axis] = cell;
      }
      if (!crossed) continue;
      this.crossers.push(handle);
      this.isCrosser[handle] = 1;
    }
  }

  /** Moves the crossers to their cells on `side`, and reports the pairs that exist there but not on `opposite`. */
  private reportSide(side: Side, opposite: Side, events: IntList): void {
    const { heads, next, isCrosser } = this;
    const { items, length } = this.crossers;
    for (let i = 0; i < length; i++) {
      this.unlink(items[i]!);
      this.link(items[i]!, side);
    }
    if (length * BUCKETS_PER_CROSSER < heads.length) {
      for (let i = 0; i < length; i++)
        if (side.traits[items[i]!]) this.reportCrosser(items[i]!, side, opposite, events);
      return;
    }
    for (let bucket = 0; bucket < heads.length; bucket++) {
      for (let handle = heads[bucket]!; handle !== NONE && isCrosser[handle] === 1; handle = next[handle]!) {
        this.reportCrosser(handle, side, opposite, events);
      }
    }
  }

  private reportCrosser(handle: number, { offset, traits }: Side, opposite: Side, events: IntList): void {
    const { cells, heads, next, isCrosser } = this;
    const traitsChanged = this.world.entities.traitsChanged[handle] === 1;
    const layers = this.world.entities.layers.table;
    const own = traits[handle];
    const farColumn = cells[handle * 4 + opposite.offset]!;
    const farRow = cells[handle * 4 + opposite.offset + 1]!;
    for (let cell = 0; cell < 9; cell++) {
      const column = cells[handle * 4 + offset]! + (cell % 3) - 1;
      const row = cells[handle * 4 + offset + 1]! + ((cell / 3) | 0) - 1;
      // In a cell that is in view on both sides, only other crossers can make a difference.
      const isShared = !traitsChanged && Math.abs(column - farColumn) <= 1 && Math.abs(row - farRow) <= 1;
      for (let other = heads[hashCell(column, row) & (heads.length - 1)]!; other !== NONE; other = next[other]!) {
        const otherCrossed = isCrosser[other] === 1;
        if (isShared && !otherCrossed) break;
        // Of two crossers, the one with the lower handle reports both ways.
        if (otherCrossed && other <= handle) continue;
        if (cells[other * 4 + offset] !== column || cells[other * 4 + offset + 1] !== row) continue;
        const far = other * 4 + opposite.offset;
        const adjacent = Math.abs(cells[far]! - farColumn) <= 1 && Math.abs(cells[far + 1]! - farRow) <= 1;
        const farOwn = adjacent ? opposite.traits[handle] : undefined;
        const farTheirs = adjacent ? opposite.traits[other] : undefined;
        const theirs = traits[other];
        if (farOwn === own && farTheirs === theirs) continue;
        if (maySee(layers, own, theirs) && !maySee(layers, farOwn, farTheirs)) events.pushPair(handle, other);
        if (maySee(layers, theirs, own) && !maySee(layers, farTheirs, farOwn)) events.pushPair(other, handle);
      }
    }
  }

  /** Removes an entity from the chain that it was in at the last tick. */
  private unlink(handle: number): void {
    const { heads, next, previous, before } = this;
    if (before.traits[handle] === undefined) return;
    const successor = next[handle]!;
    if (successor !== NONE) previous[successor] = previous[handle]!;
    if (previous[handle] !== NONE) next[previous[handle]!] = successor;
    else heads[this.bucketOf(handle, before)] = successor;
  }

  private link(handle: number, side: Side): void {
    if (side.traits[handle] === undefined) return;
    const bucket = this.bucketOf(handle, side);
    const successor = this.heads[bucket]!;
    if (successor !== NONE) this.previous[successor] = handle;
    this.next[handle] = successor;
    this.previous[handle] = NONE;
    this.heads[bucket] = handle;
  }

  private bucketOf(handle: number, { offset }: Side): number {
    return hashCell(this.cells[handle * 4 + offset]!, this.cells[handle * 4 + offset + 1]!) & (this.heads.length - 1);
  }

  private makeRoom(): void {
    const { capacity } = this.world.entities;
    if (capacity <= this.next.length) return;
    this.cells = withRoom(this.cells, capacity * 4);
    this.isCrosser = new Uint8Array(capacity);
    this.next = new Int32Array(capacity);
    this.previous = new Int32Array(capacity);
    this.heads = new Int32Array(capacity * 2).fill(NONE);
    for (let handle = 0; handle < this.before.traits.length; handle++) this.link(handle, this.before);
  }
}
