import { EnterIndex } from './enter-index.ts';
import { Entities, type NewEntity } from './entities.ts';
import { DEFAULT_CELL_SIZE, type Settings } from './options.ts';
import { type Center, type NearestFilter, type Point, Queries, type QueryFilter } from './queries.ts';
import { IntList } from './storage/int-list.ts';
import { withRoom } from './storage/with-room.ts';
import type { Strategy, World } from './strategy.ts';
import type { EntitySettings } from './traits.ts';
import { RadiusStats } from './views/radius-stats.ts';

/** The net change since the previous tick. The object and its arrays are valid until the next tick. */
export interface Tick {
  /** Flat pairs: [watcher, target, watcher, target, …]. */
  enter: Int32Array;
  leave: Int32Array;
  /** The entities that moved, not counting those just added or removed. */
  moved: Int32Array;
}

export type StrategyFactory = (world: World, radii: RadiusStats) => Strategy;

/**
 * Who sees whom. Changes take effect on views at the next `tick`, and on queries at once. A bad value or a stale handle
 * throws a RangeError and changes nothing.
 */
export class Aoi {
  /** The handles from the last `find…` call. The array may be replaced, so read this field after each call. */
  found: Int32Array = new Int32Array(0);
  private readonly entities: Entities;
  private readonly world: World;
  private readonly radii: RadiusStats;
  private readonly strategy: Strategy;
  private readonly result: Tick;
  /** These three are created on first use, so they cost nothing unless a caller needs them. */
  private queries: Queries | undefined = undefined;
  private entersByWatcher: EnterIndex | undefined = undefined;
  private entersByTarget: EnterIndex | undefined = undefined;

  constructor(settings: Settings, createStrategy: StrategyFactory) {
    this.entities = new Entities(settings);
    this.world = { settings, entities: this.entities, enter: new IntList(), leave: new IntList() };
    this.radii = new RadiusStats(this.world);
    this.strategy = createStrategy(this.world, this.radii);
    this.result = { enter: this.found, leave: this.found, moved: this.found };
  }

  /** How many entities there are. */
  get size(): number {
    return this.entities.live.length;
  }

  has(handle: number): boolean {
    return this.entities.has(handle);
  }

  position(handle: number): Required<Point> {
    return this.entities.positionOf(handle);
  }

  /** Returns the entity's handle, a small integer. */
  add(entity: NewEntity): number {
    const handle = this.entities.add(entity);
    this.queries?.insert(handle);
    return handle;
  }

  move(handle: number, x: number, y: number, z = 0): void {
    this.entities.move(handle, x, y, z);
    this.queries?.index.move(handle, x, y, z);
  }

  /** A move that does not count as speed, so it adds no `speedMargin`. */
  teleport(handle: number, x: number, y: number, z = 0): void {
    this.move(handle, x, y, z);
    this.entities.markTeleported(handle);
  }

  /** Changes the given settings and keeps the others. */
  update(handle: number, change: EntitySettings): void {
    this.entities.update(handle, change);
  }

  /** The next tick reports leaves both ways. The handle is not reused before then. */
  remove(handle: number): void {
    this.entities.remove(handle);
    this.queries?.index.remove(handle);
  }

  tick(): Tick {
    const { entities, enter, leave } = this.world;
    enter.clear();
    leave.clear();
    entities.beginTick();
    if (entities.changed.length > 0) this.strategy.tick();
    entities.endTick();
    if (this.entersByWatcher) this.entersByWatcher.isStale = true;
    if (this.entersByTarget) this.entersByTarget.isStale = true;
    this.result.enter = enter.view();
    this.result.leave = leave.view();
    this.result.moved = entities.moved.view();
    return this.result;
  }

  /** The targets that this watcher sees as of the last tick, in no order. */
  watching(watcher: number): number[] {
    return this.copyFound(this.findWatching(watcher));
  }

  /** The watchers that see this target as of the last tick, in no order. */
  watchers(target: number): number[] {
    return this.copyFound(this.findWatchers(target));
  }

  /** The targets that moved in the last tick and were in this watcher's view both before and after. */
  movers(watcher: number): number[] {
    return this.copyFound(this.findMovers(watcher));
  }

  /** If this target moved in the last tick, the watchers that had it in view both before and after. */
  witnesses(target: number): number[] {
    return this.copyFound(this.findWitnesses(target));
  }

  /** `watching` without allocation: returns a count, and leaves that many handles at the start of `found`. */
  findWatching(watcher: number): number {
    return this.prepareToFind(watcher) ? this.strategy.watching(watcher, this.found) : 0;
  }

  /** `watchers` without allocation. */
  findWatchers(target: number): number {
    return this.prepareToFind(target) ? this.strategy.watchers(target, this.found) : 0;
  }

  /** `movers` without allocation. */
  findMovers(watcher: number): number {
    const inView = this.findWatching(watcher);
    const { found } = this;
    const { hasMoved } = this.entities;
    let count = 0;
    for (let i = 0; i < inView; i++) {
      const target = found[i]!;
      found[count] = target;
      count += hasMoved[target]!;
    }
    if (count === 0) return 0;
    this.entersByWatcher ??= new EnterIndex(this.world, 'watcher');
    return this.entersByWatcher.exclude(watcher, found, count);
  }

  /** `witnesses` without allocation. */
  findWitnesses(target: number): number {
    if (!this.prepareToFind(target) || this.entities.hasMoved[target] === 0) return 0;
    this.entersByTarget ??= new EnterIndex(this.world, 'target');
    return this.entersByTarget.exclude(target, this.found, this.strategy.watchers(target, this.found));
  }

  /** The entities within `radius` on the ground, at any height. */
  inCircle(center: Center, radius: number, filter: QueryFilter = {}): number[] {
    return this.search().round(center, radius, false, filter);
  }

  inSphere(center: Center, radius: number, filter: QueryFilter = {}): number[] {
    return this.search().round(center, radius, true, filter);
  }

  /** `width` (along x) and `depth` (along y) are the rectangle's full sides. */
  inRectangle(center: Center, width: number, depth: number, filter: QueryFilter = {}): number[] {
    return this.search().rectangle(center, width, depth, filter);
  }

  /** Up to `count` entities, nearest first: in three dimensions if views are spheres, and otherwise on the ground. */
  nearest(center: Center, count: number, filter: NearestFilter = {}): number[] {
    return this.search().nearest(center, count, this.world.settings.shape === 'sphere', filter);
  }

  private search(): Queries {
    if (this.queries === undefined) {
      this.radii.update();
      const cellSize = this.world.settings.cellSize ?? (this.radii.typical || DEFAULT_CELL_SIZE);
      this.queries = new Queries(this.entities, cellSize);
    }
    return this.queries;
  }

  /** Returns whether the entity was there at the last tick. */
  private prepareToFind(handle: number): boolean {
    this.entities.check(handle);
    this.found = withRoom(this.found, this.entities.capacity);
    return this.entities.lastTraits[handle] !== undefined;
  }

  private copyFound(count: number): number[] {
    const handles: number[] = [];
    for (let i = 0; i < count; i++) handles.push(this.found[i]!);
    return handles;
  }
}
