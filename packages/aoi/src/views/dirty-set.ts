import { ROUNDING } from '../cells.ts';
import { IntList } from '../storage/int-list.ts';
import type { Lists } from '../storage/lists.ts';
import { withRoom } from '../storage/with-room.ts';
import type { World } from '../strategy.ts';
import { createQueryShape, type QueryShape, type SpatialIndex } from './query-shape.ts';
import type { RadiusStats } from './radius-stats.ts';

/** With more dirty targets than this, refreshing a whole view is cheaper than looking each one up in it. */
const MAX_PAIRS = 6;
const WHOLE_VIEW = 255;

/** The views and pairs to recheck in a tick with few changes, so that the rest of the world costs nothing. */
export class DirtySet {
  /** Watchers whose whole view needs a refresh. */
  readonly watchers = new IntList();
  /** Watcher and target pairs to recheck. The caller skips those whose watcher is in `watchers`. */
  readonly pairs = new IntList();
  private counts: Uint8Array = new Uint8Array(0);
  private found: Int32Array = new Int32Array(0);
  private readonly view: QueryShape;
  /**
   * Two shapes around a changed entity. `surroundings` holds every watcher that it could affect, and `core` holds those
   * that certainly saw it both before and after.
   */
  private readonly surroundings: QueryShape;
  private readonly core: QueryShape;
  private readonly world: World;
  private readonly radii: RadiusStats;
  private readonly seen: Lists;

  constructor(world: World, radii: RadiusStats, seen: Lists) {
    this.world = world;
    this.radii = radii;
    this.seen = seen;
    this.view = createQueryShape(world.settings.shape);
    this.surroundings = createQueryShape(world.settings.shape);
    this.core = createQueryShape(world.settings.shape);
  }

  /** Clears the last tick's set, and marks the changed entities' own views as dirty. */
  begin(): void {
    const { watchers, pairs } = this;
    const { capacity, changed } = this.world.entities;
    for (let i = 0; i < watchers.length; i++) this.counts[watchers.items[i]!] = 0;
    for (let i = 0; i < pairs.length; i += 2) this.counts[pairs.items[i]!] = 0;
    watchers.clear();
    pairs.clear();
    this.counts = withRoom(this.counts, capacity);
    this.markViews(changed);
  }

  isWholeView(watcher: number): boolean {
    return this.counts[watcher] === WHOLE_VIEW;
  }

  markViews(watchers: IntList): void {
    for (let i = 0; i < watchers.length; i++) this.markView(watchers.items[i]!);
  }

  /** Marks as dirty what a changed target may affect among the first `count` watchers of `near`. Overwrites `near`. */
  markAffected(target: number, near: Int32Array, count: number): void {
    const { counts, view, seen } = this;
    const { entities } = this.world;
    const { positions, lastPositions, views } = entities;
    const traitsChanged = entities.traitsChanged[target]!;
    const hasMargin = +(this.radii.marginFactor > 1);
    let unsure = 0;
    for (let i = 0; i < count; i++) {
      const watcher = near[i]!;
      view.setToView(entities, watcher);
      const now = view.contains(positions, target * 3);
      const before = view.contains(lastPositions, target * 3);
      const isFull = +(seen.length(watcher) >= views[watcher * 3 + 2]!);
      // A view that is not full holds everything within its radius, so a move inside it changes nothing.
      near[unsure] = watcher;
      unsure += +(view.halfWidth > 0) & (traitsChanged | isFull | (now ^ before) | (hasMargin & ~now));
    }
    for (let i = 0; i < unsure; i++) {
      const watcher = near[i]!;
      if (counts[watcher] === WHOLE_VIEW) continue;
      const dirtyPairs = ++counts[watcher]!;
      if (dirtyPairs > MAX_PAIRS || seen.length(watcher) + dirtyPairs > views[watcher * 3 + 2]!) this.markView(watcher);
      else this.pairs.pushPair(watcher, target);
    }
  }

  /** Checks the watchers around each changed entity's old and new position. `index` must be able to search anywhere. */
  searchAroundChanges(index: SpatialIndex): void {
    const { changed, positions, lastPositions, lastTraits, traitsChanged, capacity } = this.world.entities;
    const { surroundings, core } = this;
    const { maxReach, narrowest, outliers } = this.radii;
    this.found = withRoom(this.found, capacity + 1);
    this.markViews(outliers);
    const epoch = surroundings.excluded.reset(capacity);
    for (let i = 0; i < changed.length; i++) surroundings.excluded.stamps[changed.items[i]!] = epoch;
    for (let i = 0; i < changed.length; i++) {
      const target = changed.items[i]!;
      const at = target * 3;
      const start = lastTraits[target] === undefined ? positions : lastPositions;
      surroundings.centerOn(positions, at);
      const halfStep = Math.sqrt(surroundings.squaredDistance(start, at)) / 2;
      const { x, y, z } = surroundings;
      const rounding = (Math.abs(x) + Math.abs(y) + Math.abs(z) + maxReach + halfStep * 2) * ROUNDING;
      if (halfStep * 3 <= maxReach) {
        // One search from the middle covers both ends of a short step.
        core.x = surroundings.x = (positions[at]! + start[at]!) / 2;
        core.y = surroundings.y = (positions[at + 1]! + start[at + 1]!) / 2;
        core.z = surroundings.z = (positions[at + 2]! + start[at + 2]!) / 2;
        const coreSize = narrowest - halfStep - rounding;
        core.halfWidth = core.halfDepth = coreSize > 0 && traitsChanged[target] === 0 ? coreSize : Number.NaN;
        surroundings.halfWidth = surroundings.halfDepth = maxReach + halfStep + rounding;
      } else {
        core.halfWidth = Number.NaN;
        surroundings.halfWidth = surroundings.halfDepth = maxReach + rounding;
        this.search(index, target);
        surroundings.centerOn(start, at);
      }
      this.search(index, target);
    }
  }

  private search(index: SpatialIndex, target: number): void {
    const { found, core, seen } = this;
    const { positions } = this.world.entities;
    const { lowestLimit } = this.radii;
    const count = index.find(this.surroundings, found, target);
    let unsure = 0;
    for (let i = 0; i < count; i++) {
      const watcher = found[i]!;
      found[unsure] = watcher;
      unsure += 1 - (core.contains(positions, watcher * 3) & +(seen.length(watcher) < lowestLimit));
    }
    this.markAffected(target, found, unsure);
  }

  private markView(watcher: number): void {
    if (this.isWholeView(watcher)) return;
    this.counts[watcher] = WHOLE_VIEW;
    this.watchers.push(watcher);
  }
}
