import { cellOf, hashCell } from '../cells.ts';
import { DEFAULT_CELL_SIZE } from '../options.ts';
import { IntList, withRoom } from '../storage/int-list.ts';
import type { Strategy, World } from '../strategy.ts';
import { maySee, type Traits } from '../traits.ts';

const NONE = -1;
/** Cell numbers stop here, where adding one is still exact. */
const LAST_CELL = 2 ** 52;

/** One side of a tick: the world before it or after it. */
interface Side {
  /** Column and row of each handle in turn. */
  cells: Float64Array;
  readonly traits: readonly (Traits | undefined)[];
}

/**
 * The view is the 3×3 cells around the watcher's. No sets are stored, and only a crossing costs anything: leaves come
 * from the old cells minus the new, and enters from the new minus the old.
 */
export class NineCell implements Strategy {
  private readonly before: Side;
  private readonly after: Side;
  /** Those who crossed a border, came, went or changed their traits in this tick. */
  private readonly crossers = new IntList();
  private isCrosser: Uint8Array = new Uint8Array(0);
  /** A hash table of cells, whose buckets are chains linked through the entities. Crossers go to the front. */
  private heads: Int32Array = new Int32Array(0);
  private next: Int32Array = new Int32Array(0);
  private previous: Int32Array = new Int32Array(0);
  private readonly world: World;

  constructor(world: World) {
    this.world = world;
    this.before = { cells: new Float64Array(0), traits: world.entities.lastTraits };
    this.after = { cells: new Float64Array(0), traits: world.entities.traits };
  }

  tick(): void {
    const { before, after, crossers } = this;
    this.makeRoom();
    this.listCrossers();
    const { items, length } = crossers;
    for (let i = 0; i < length; i++) this.refile(items[i]!, before);
    for (let i = 0; i < length; i++) this.reportDifference(items[i]!, before, after, this.world.leave);
    for (let i = 0; i < length; i++) this.refile(items[i]!, after);
    for (let i = 0; i < length; i++) this.reportDifference(items[i]!, after, before, this.world.enter);
    for (let i = 0; i < length; i++) {
      const handle = items[i]!;
      before.cells[handle * 2] = after.cells[handle * 2]!;
      before.cells[handle * 2 + 1] = after.cells[handle * 2 + 1]!;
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
    const { cells, traits } = this.before;
    let count = 0;
    for (let cell = 0; cell < 9; cell++) {
      const column = cells[handle * 2]! + (cell % 3) - 1;
      const row = cells[handle * 2 + 1]! + ((cell / 3) | 0) - 1;
      for (let other = this.heads[this.bucketOf(column, row)]!; other !== NONE; other = this.next[other]!) {
        if (other === handle || cells[other * 2] !== column || cells[other * 2 + 1] !== row) continue;
        if (asWatcher ? maySee(traits[handle], traits[other]) : maySee(traits[other], traits[handle])) {
          into[count++] = other;
        }
      }
    }
    return count;
  }

  private listCrossers(): void {
    const { changed, positions, isRevised } = this.world.entities;
    const cellSize = this.world.settings.cellSize ?? DEFAULT_CELL_SIZE;
    const { cells } = this.after;
    for (let i = 0; i < changed.length; i++) {
      const handle = changed.items[i]!;
      let crossed = isRevised[handle] === 1;
      for (let axis = 0; axis < 2; axis++) {
        const cell = Math.max(-LAST_CELL, Math.min(LAST_CELL, cellOf(positions[handle * 3 + axis]!, cellSize)));
        crossed ||= cell !== cells[handle * 2 + axis];
        cells[handle * 2 + axis] = cell;
      }
      if (!crossed) continue;
      this.crossers.push(handle);
      this.isCrosser[handle] = 1;
    }
  }

  /** Reports the crosser's pairs that hold on `side` and not on `opposite`. Entities are filed as on `side`. */
  private reportDifference(handle: number, side: Side, opposite: Side, events: IntList): void {
    const { cells, traits } = side;
    if (traits[handle] === undefined) return;
    const { isCrosser, next } = this;
    const isRevised = this.world.entities.isRevised[handle] === 1;
    const far = opposite.cells;
    for (let cell = 0; cell < 9; cell++) {
      const column = cells[handle * 2]! + (cell % 3) - 1;
      const row = cells[handle * 2 + 1]! + ((cell / 3) | 0) - 1;
      // In a cell that is in view on both sides, only other crossers can make a difference.
      const isShared =
        !isRevised && Math.abs(column - far[handle * 2]!) <= 1 && Math.abs(row - far[handle * 2 + 1]!) <= 1;
      for (let other = this.heads[this.bucketOf(column, row)]!; other !== NONE; other = next[other]!) {
        if (isShared && isCrosser[other] === 0) break;
        if (other === handle || cells[other * 2] !== column || cells[other * 2 + 1] !== row) continue;
        const adjacent =
          Math.abs(far[other * 2]! - far[handle * 2]!) <= 1 &&
          Math.abs(far[other * 2 + 1]! - far[handle * 2 + 1]!) <= 1;
        const own = adjacent ? opposite.traits[handle] : undefined;
        const theirs = opposite.traits[other];
        if (maySee(traits[handle], traits[other]) && !maySee(own, theirs)) events.pushPair(handle, other);
        // Another crosser reports its own view when its turn comes.
        if (isCrosser[other] === 1) continue;
        if (maySee(traits[other], traits[handle]) && !maySee(theirs, own)) events.pushPair(other, handle);
      }
    }
  }

  /** Takes an entity from where it was last tick, and puts it at the front of its chain on `side`. */
  private refile(handle: number, side: Side): void {
    const { heads, next, previous, before } = this;
    if (before.traits[handle] !== undefined) {
      const follower = next[handle]!;
      if (follower !== NONE) previous[follower] = previous[handle]!;
      if (previous[handle] !== NONE) next[previous[handle]!] = follower;
      else heads[this.bucketOf(before.cells[handle * 2]!, before.cells[handle * 2 + 1]!)] = follower;
    }
    this.file(handle, side);
  }

  private file(handle: number, { cells, traits }: Side): void {
    if (traits[handle] === undefined) return;
    const bucket = this.bucketOf(cells[handle * 2]!, cells[handle * 2 + 1]!);
    const follower = this.heads[bucket]!;
    if (follower !== NONE) this.previous[follower] = handle;
    this.next[handle] = follower;
    this.previous[handle] = NONE;
    this.heads[bucket] = handle;
  }

  private bucketOf(column: number, row: number): number {
    return hashCell(column, row) & (this.heads.length - 1);
  }

  private makeRoom(): void {
    const { capacity } = this.world.entities;
    if (capacity <= this.next.length) return;
    this.before.cells = withRoom(this.before.cells, capacity * 2);
    this.after.cells = withRoom(this.after.cells, capacity * 2);
    this.isCrosser = new Uint8Array(capacity);
    this.next = new Int32Array(capacity);
    this.previous = new Int32Array(capacity);
    this.heads = new Int32Array(capacity * 2).fill(NONE);
    for (let handle = 0; handle < this.before.traits.length; handle++) this.file(handle, this.before);
  }
}
