import { ROUNDING } from '../cells.ts';
import { IntList, withRoom } from '../storage/int-list.ts';
import type { Lists } from '../storage/lists.ts';
import type { World } from '../strategy.ts';
import type { Finder } from './finder.ts';
import { createProbe, type Probe } from './probe.ts';
import type { Reaches } from './reaches.ts';

/** Past this many doubtful targets, refreshing a whole view is cheaper than looking each one up in it. */
const MOST_PAIRS = 6;
const WHOLE_VIEW = 255;

/** When few entities change, this gathers what must be looked at again, so that the rest of the world costs nothing. */
export class Doubts {
  /** Watchers whose whole view is in doubt. */
  readonly watchers = new IntList();
  /** Watcher and target pairs in doubt. Those of a watcher in `watchers` are to be skipped. */
  readonly pairs = new IntList();
  private counts: Uint8Array = new Uint8Array(0);
  private found: Int32Array = new Int32Array(0);
  private readonly view: Probe;
  /** Around a changed entity: all the watchers that it could matter to, and those that surely saw it all along. */
  private readonly surroundings: Probe;
  private readonly core: Probe;
  private readonly world: World;
  private readonly reaches: Reaches;
  private readonly seen: Lists;

  constructor(world: World, reaches: Reaches, seen: Lists) {
    this.world = world;
    this.reaches = reaches;
    this.seen = seen;
    this.view = createProbe(world.settings.shape);
    this.surroundings = createProbe(world.settings.shape);
    this.core = createProbe(world.settings.shape);
  }

  /** Forgets the last tick's doubts, and starts with the views of the changed entities themselves. */
  begin(): void {
    const { watchers, pairs } = this;
    const { capacity, changed } = this.world.entities;
    for (let i = 0; i < watchers.length; i++) this.counts[watchers.items[i]!] = 0;
    for (let i = 0; i < pairs.length; i += 2) this.counts[pairs.items[i]!] = 0;
    watchers.clear();
    pairs.clear();
    this.counts = withRoom(this.counts, capacity);
    this.doubtViews(changed);
  }

  isWholeView(watcher: number): boolean {
    return this.counts[watcher] === WHOLE_VIEW;
  }

  doubtViews(watchers: IntList): void {
    for (let i = 0; i < watchers.length; i++) this.doubtView(watchers.items[i]!);
  }

  /** Notes that a changed target is or was near the first `count` of these entities. The array is overwritten. */
  consider(target: number, near: Int32Array, count: number): void {
    const { counts, view, seen } = this;
    const { entities } = this.world;
    const { positions, lastPositions, views } = entities;
    const isRevised = entities.isRevised[target]!;
    const hasMargin = +(this.reaches.stretch > 1);
    let unsure = 0;
    for (let i = 0; i < count; i++) {
      const watcher = near[i]!;
      view.aim(entities, watcher);
      const now = view.contains(positions, target * 3);
      const before = view.contains(lastPositions, target * 3);
      const isFull = +(seen.length(watcher) >= views[watcher * 3 + 2]!);
      // A view with room to spare holds all that is within its radius, so a move within it changes nothing.
      near[unsure] = watcher;
      unsure += +(view.across > 0) & (isRevised | isFull | (now ^ before) | (hasMargin & ~now));
    }
    for (let i = 0; i < unsure; i++) {
      const watcher = near[i]!;
      if (counts[watcher] === WHOLE_VIEW) continue;
      const doubtful = ++counts[watcher]!;
      if (doubtful > MOST_PAIRS || seen.length(watcher) + doubtful > views[watcher * 3 + 2]!) this.doubtView(watcher);
      else this.pairs.pushPair(watcher, target);
    }
  }

  /** For a finder that can search anywhere: considers the watchers around where each changed entity is and was. */
  searchAroundChanges(finder: Finder): void {
    const { changed, positions, lastPositions, lastTraits, isRevised, capacity } = this.world.entities;
    const { surroundings, core } = this;
    const { ordinary, narrowest, farSighted } = this.reaches;
    this.found = withRoom(this.found, capacity + 1);
    this.doubtViews(farSighted);
    const version = surroundings.known.renew(capacity);
    for (let i = 0; i < changed.length; i++) surroundings.known.marks[changed.items[i]!] = version;
    for (let i = 0; i < changed.length; i++) {
      const target = changed.items[i]!;
      const at = target * 3;
      const start = lastTraits[target] === undefined ? positions : lastPositions;
      surroundings.centerOn(positions, at);
      const halfStep = Math.sqrt(surroundings.squaredDistance(start, at)) / 2;
      const { x, y, z } = surroundings;
      const rounding = (Math.abs(x) + Math.abs(y) + Math.abs(z) + ordinary + halfStep * 2) * ROUNDING;
      if (halfStep * 3 <= ordinary) {
        // One search from the middle covers both ends of a short step.
        core.x = surroundings.x = (positions[at]! + start[at]!) / 2;
        core.y = surroundings.y = (positions[at + 1]! + start[at + 1]!) / 2;
        core.z = surroundings.z = (positions[at + 2]! + start[at + 2]!) / 2;
        const coreSize = narrowest - halfStep - rounding;
        core.across = core.along = coreSize > 0 && isRevised[target] === 0 ? coreSize : Number.NaN;
        surroundings.across = surroundings.along = ordinary + halfStep + rounding;
      } else {
        core.across = Number.NaN;
        surroundings.across = surroundings.along = ordinary + rounding;
        this.search(finder, target);
        surroundings.centerOn(start, at);
      }
      this.search(finder, target);
    }
  }

  private search(finder: Finder, target: number): void {
    const { found, core, seen } = this;
    const { positions } = this.world.entities;
    const { lowestLimit } = this.reaches;
    const count = finder.find(this.surroundings, found, target);
    let unsure = 0;
    for (let i = 0; i < count; i++) {
      const watcher = found[i]!;
      found[unsure] = watcher;
      unsure += 1 - (core.contains(positions, watcher * 3) & +(seen.length(watcher) < lowestLimit));
    }
    this.consider(target, found, unsure);
  }

  private doubtView(watcher: number): void {
    if (this.isWholeView(watcher)) return;
    this.counts[watcher] = WHOLE_VIEW;
    this.watchers.push(watcher);
  }
}
