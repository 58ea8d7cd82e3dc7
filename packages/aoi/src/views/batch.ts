import type { Entities } from '../entities.ts';
import { IntList } from '../storage/int-list.ts';
import type { Lists } from '../storage/lists.ts';
import type { Stamps } from '../storage/stamps.ts';

export const BATCH_SIZE = 64;
/** In cell order, the entities this far ahead are about to be seen as targets. */
const LOOK_AHEAD = 1024;

/**
 * The next few watchers to refresh. Filling it also reads what their refreshes will need, in loops tight enough for the
 * cache misses to overlap. With 100,000 entities that saves a quarter of the tick.
 */
export class Batch {
  readonly watchers = new IntList();
  /** Whatever the early reads gave. It is stored only so that the compiler keeps them. */
  residue = 0;
  private readonly entities: Entities;
  private readonly seen: Lists;
  private readonly known: Stamps;

  constructor(entities: Entities, seen: Lists, known: Stamps) {
    this.entities = entities;
    this.seen = seen;
    this.known = known;
  }

  /** Takes the watchers from the next `BATCH_SIZE` of `total` handles. */
  fill(handles: Int32Array, from: number, total: number): void {
    const { seen } = this;
    const { views, positions, capacity } = this.entities;
    const to = Math.min(total, from + BATCH_SIZE);
    this.watchers.length = 0;
    const watchers = this.watchers.reserve(to - from);
    let count = 0;
    for (let i = from; i < to; i++) {
      const handle = handles[i]!;
      watchers[count] = handle;
      count += +(views[handle * 3]! > 0);
    }
    this.watchers.length = count;
    if (total <= LOOK_AHEAD) return;

    let residue = 0;
    for (let i = 0; i < count; i++) residue ^= seen.start(watchers[i]!);
    this.known.renew(capacity);
    const { marks } = this.known;
    for (let i = from + LOOK_AHEAD, end = Math.min(total, i + count); i < end; i++) {
      const handle = handles[i]!;
      residue ^= marks[handle]! ^ +(positions[handle * 3]! > 0);
    }
    this.residue = residue & 1;
  }
}
