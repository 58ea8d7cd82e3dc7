import { Lists } from './storage/lists.ts';
import { Stamps } from './storage/stamps.ts';
import type { World } from './strategy.ts';

/** The last tick's enter events, grouped by one side when first needed. An enter is not also a move. */
export class Entrants {
  isStale = true;
  private readonly lists = new Lists();
  private readonly entered = new Stamps();
  private readonly world: World;
  private readonly side: number;

  constructor(world: World, groupBy: 'watcher' | 'target') {
    this.world = world;
    this.side = groupBy === 'watcher' ? 0 : 1;
  }

  /** Removes from the first `count` handles those whose pair with `owner` has just begun. Returns how many remain. */
  exclude(owner: number, handles: Int32Array, count: number): number {
    if (this.isStale) this.group();
    const { lists, entered } = this;
    const length = lists.length(owner);
    if (length === 0) return count;
    const version = entered.renew(this.world.entities.capacity);
    for (let at = lists.start(owner), end = at + length; at < end; at++) entered.marks[lists.items[at]!] = version;
    return entered.keepNew(handles, count);
  }

  private group(): void {
    const { lists, side } = this;
    const { items, length } = this.world.enter;
    lists.clear();
    lists.prepare(this.world.entities.capacity);
    for (let i = 0; i < length; i += 2) lists.push(items[i + side]!, items[i + 1 - side]!);
    this.isStale = false;
  }
}
