import { Lists } from '../storage/lists.ts';
import { withRoom } from '../storage/with-room.ts';
import type { Strategy, World } from '../strategy.ts';
import { BATCH_SIZE, Batch } from './batch.ts';
import type { BroadPhase } from './broad-phase.ts';
import { DirtySet } from './dirty-set.ts';
import { LeaveDetector } from './leave-detector.ts';
import { NearestLimit } from './nearest-limit.ts';
import { createQueryShape, type QueryShape } from './query-shape.ts';
import type { RadiusStats } from './radius-stats.ts';
import { WatcherLists } from './watcher-lists.ts';

/** Measured costs of handling a short step, handling a jump, and skipping an entity. The unit is one view refresh. */
const STEP_COST = 3;
const JUMP_COST = 8;
const VISIT_COST = 1 / 64;

/** Stores each watcher's view, and applies shape, margin, traits and limit to the broad phase's candidates. */
export class ExactViews implements Strategy {
  private readonly seen = new Lists();
  private found: Int32Array = new Int32Array(0);
  private readonly batch: Batch;
  private readonly shape: QueryShape;
  private readonly leaveDetector: LeaveDetector;
  private readonly limit: NearestLimit;
  private dirty: DirtySet | undefined = undefined;
  private readonly seenBy: WatcherLists;
  private readonly world: World;
  private readonly radii: RadiusStats;
  private readonly broadPhase: BroadPhase;

  constructor(world: World, radii: RadiusStats, broadPhase: BroadPhase) {
    this.world = world;
    this.radii = radii;
    this.broadPhase = broadPhase;
    this.shape = createQueryShape(world.settings.shape);
    this.batch = new Batch(world.entities, this.seen, this.shape.excluded);
    this.leaveDetector = new LeaveDetector(world, this.seen);
    this.limit = new NearestLimit(world, this.seen);
    this.seenBy = new WatcherLists(world, this.seen);
  }

  tick(): void {
    const { capacity, anyTraitsChanged } = this.world.entities;
    this.seen.prepare(capacity);
    this.found = withRoom(this.found, capacity + 1);
    this.radii.update();
    if (anyTraitsChanged) this.closeViews();
    if (this.isIncrementalCheaper()) this.refreshDirty();
    else this.refreshAll();
    this.seenBy.applyEvents();
  }

  watching(watcher: number, into: Int32Array): number {
    return this.seen.read(watcher, into);
  }

  watchers(target: number, into: Int32Array): number {
    return this.seenBy.read(target, into);
  }

  private isIncrementalCheaper(): boolean {
    const { changed, live, positions, lastPositions, traitsChanged } = this.world.entities;
    const { watchers, typical } = this.radii;
    let budget = watchers + live.length * VISIT_COST - changed.length * STEP_COST;
    for (let i = 0; i < changed.length && budget > 0; i++) {
      const handle = changed.items[i]!;
      this.shape.centerOn(positions, handle * 3);
      const step = Math.sqrt(this.shape.squaredDistance(lastPositions, handle * 3));
      budget -= (JUMP_COST - STEP_COST) * (step < typical && traitsChanged[handle] === 0 ? step / typical : 1);
    }
    return budget > 0;
  }

  private refreshAll(): void {
    this.broadPhase.update(undefined);
    this.seen.beginRewrite();
    this.refreshEach(this.broadPhase.order(), this.world.entities.live.length);
    this.seen.endRewrite();
  }

  private refreshDirty(): void {
    this.dirty ??= new DirtySet(this.world, this.radii, this.seen);
    const { dirty } = this;
    const { watchers, pairs } = dirty;
    dirty.begin();
    this.broadPhase.update(dirty);
    this.refreshEach(watchers.items, watchers.length);
    for (let i = 0; i < pairs.length; i += 2) {
      if (!dirty.isWholeView(pairs.items[i]!)) this.refreshPair(pairs.items[i]!, pairs.items[i + 1]!);
    }
  }

  /** Empties the views of entities that were removed or stopped watching. */
  private closeViews(): void {
    const { seen } = this;
    const { entities, leave } = this.world;
    const { changed, views } = entities;
    for (let i = 0; i < changed.length; i++) {
      const watcher = changed.items[i]!;
      if (views[watcher * 3]! > 0) continue;
      for (let at = seen.start(watcher), end = at + seen.length(watcher); at < end; at++) {
        leave.pushPair(watcher, seen.items[at]!);
      }
      seen.resize(watcher, 0);
    }
  }

  private refreshEach(handles: Int32Array, count: number): void {
    const { watchers } = this.batch;
    for (let from = 0; from < count; from += BATCH_SIZE) {
      this.batch.fill(handles, from, count);
      for (let i = 0; i < watchers.length; i++) this.refresh(watchers.items[i]!);
    }
  }

  /** Brings one view up to date: first who leaves, then who enters. */
  private refresh(watcher: number): void {
    const { shape, found } = this;
    const { entities, settings } = this.world;
    const at = watcher * 3;
    const { views } = entities;
    const view = views[at]!;
    const depth = views[at + 1]!;
    const limit = views[at + 2]!;
    const epoch = shape.excluded.reset(entities.capacity);
    shape.excluded.stamps[watcher] = epoch;
    shape.centerOn(entities.positions, at);
    shape.halfWidth = view * (1 + settings.margin);
    shape.halfDepth = depth * (1 + settings.margin);
    const kept = this.leaveDetector.drop(watcher, shape);

    shape.halfWidth = view;
    shape.halfDepth = depth;
    let count = kept < limit || this.limit.narrow(watcher, shape) ? this.broadPhase.find(shape, found, watcher) : 0;
    if (entities.layers.inUse > 0) count = entities.layers.keepVisible(entities.traits[watcher]!, found, count);
    if (entities.restricted > 0) count = this.keepVisible(watcher, count);
    if (kept + count > limit) count = shape.excluded.addAndKeepNew(found, count);
    if (kept + count > limit) count = this.limit.choose(watcher, shape, found, count);
    if (count > 0) this.addToView(watcher, count);
  }

  private keepVisible(watcher: number, count: number): number {
    const { found } = this;
    const { entities } = this.world;
    let kept = 0;
    for (let i = 0; i < count; i++) if (entities.maySee(watcher, found[i]!)) found[kept++] = found[i]!;
    return kept;
  }

  /** Adds the first `count` of `found` to a view, each once. */
  private addToView(watcher: number, count: number): void {
    const { seen, found } = this;
    const { enter, entities } = this.world;
    const epoch = this.shape.excluded.reset(entities.capacity);
    const { stamps } = this.shape.excluded;
    const held = seen.length(watcher);
    seen.resize(watcher, held + count);
    const { items } = seen;
    const end = seen.start(watcher) + held;
    const events = enter.reserve(count * 2);
    const first = enter.length;
    let added = 0;
    for (let i = 0; i < count; i++) {
      const target = found[i]!;
      if (stamps[target] === epoch) continue;
      stamps[target] = epoch;
      items[end + added] = target;
      events[first + added * 2] = watcher;
      events[first + added * 2 + 1] = target;
      added++;
    }
    enter.length = first + added * 2;
    if (added < count) seen.resize(watcher, held + added);
  }

  /** Brings one pair up to date, in a view that has room for the target. */
  private refreshPair(watcher: number, target: number): void {
    const { seen, shape } = this;
    const { entities, enter, leave } = this.world;
    const at = seen.locate(watcher, target);
    if (at >= 0) {
      if (this.leaveDetector.stays(watcher, target)) return;
      seen.removeAt(watcher, at);
      leave.pushPair(watcher, target);
      return;
    }
    shape.setToView(entities, watcher);
    if (shape.contains(entities.positions, target * 3) === 0 || !entities.maySee(watcher, target)) return;
    seen.push(watcher, target);
    enter.pushPair(watcher, target);
  }
}
