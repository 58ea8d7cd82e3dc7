import { EpochSet } from '../storage/epoch-set.ts';
import { IntList } from '../storage/int-list.ts';
import { Lists } from '../storage/lists.ts';
import { withRoom } from '../storage/with-room.ts';

/**
 * The pairs whose target lies between the watcher's sentinels, listed by watcher or by target. When a pair ends, its
 * list is only marked stale and then swept once a tick, so a whole crowd can leave in linear time.
 */
export class BoxedPairs {
  readonly lists = new Lists();
  private readonly stale = new IntList();
  private isStale: Uint8Array = new Uint8Array(0);
  private readonly listed = new EpochSet();
  private readonly holds: (owner: number, other: number) => boolean;

  constructor(holds: (owner: number, other: number) => boolean) {
    this.holds = holds;
  }

  prepare(capacity: number): void {
    this.lists.prepare(capacity);
    this.isStale = withRoom(this.isStale, capacity);
  }

  markStale(owner: number): void {
    if (this.isStale[owner] === 1) return;
    this.isStale[owner] = 1;
    this.stale.push(owner);
  }

  /** Marks an entity's list, and the lists in the other direction that name it. */
  markAllStale(owner: number, opposite: BoxedPairs): void {
    const { lists } = this;
    this.markStale(owner);
    for (let at = lists.start(owner), end = at + lists.length(owner); at < end; at++) {
      opposite.markStale(lists.items[at]!);
    }
  }

  /** Drops the pairs that have ended, and the duplicates of those that ended and began again. */
  sweep(): void {
    const { lists, stale, listed } = this;
    for (let i = 0; i < stale.length; i++) {
      const owner = stale.items[i]!;
      const epoch = listed.reset(this.isStale.length);
      const { items } = lists;
      const start = lists.start(owner);
      let top = start;
      for (let at = start, end = start + lists.length(owner); at < end; at++) {
        const other = items[at]!;
        if (listed.stamps[other] !== epoch && this.holds(owner, other)) items[top++] = other;
        listed.stamps[other] = epoch;
      }
      lists.resize(owner, top - start);
      this.isStale[owner] = 0;
    }
    stale.clear();
  }
}
