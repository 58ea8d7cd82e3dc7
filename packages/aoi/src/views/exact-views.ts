import { withRoom } from '../storage/int-list.ts';
import { Lists } from '../storage/lists.ts';
import type { Strategy, World } from '../strategy.ts';
import { BATCH_SIZE, Batch } from './batch.ts';
import { Doubts } from './doubts.ts';
import type { Finder } from './finder.ts';
import { Leavers } from './leavers.ts';
import { NearestLimit } from './nearest-limit.ts';
import { createProbe, type Probe } from './probe.ts';
import type { Reaches } from './reaches.ts';
import { WatcherLists } from './watcher-lists.ts';

/** Measured costs, in refreshes of one view: following a short step, following a jump, and passing over an entity. */
const STEP_COST = 3;
const JUMP_COST = 8;
const VISIT_COST = 1 / 64;

/** Stores each watcher's view and applies the rules of shape, margin, kind and limit to what a finder finds. */
export class ExactViews implements Strategy {
  private readonly seen = new Lists();
  private found: Int32Array = new Int32Array(0);
  private readonly batch: Batch;
  private readonly probe: Probe;
  private readonly leavers: Leavers;
  private readonly limit: NearestLimit;
  private doubts: Doubts | undefined = undefined;
  private readonly seenBy: WatcherLists;
  private readonly world: World;
  private readonly reaches: Reaches;
  private readonly finder: Finder;

  constructor(world: World, reaches: Reaches, finder: Finder) {
    this.world = world;
    this.reaches = reaches;
    this.finder = finder;
    this.probe = createProbe(world.settings.shape);
    this.batch = new Batch(world.entities, this.seen, this.probe.known);
    this.leavers = new Leavers(world, this.seen);
    this.limit = new NearestLimit(world, this.seen);
    this.seenBy = new WatcherLists(world, this.seen);
  }

  tick(): void {
    const { capacity, anyRevised } = this.world.entities;
    this.seen.prepare(capacity);
    this.found = withRoom(this.found, capacity + 1);
    this.reaches.survey();
    if (anyRevised) this.closeViews();
    if (this.isFollowingCheaper()) this.followChanges();
    else this.refreshAll();
    this.seenBy.follow();
  }

  watching(watcher: number, into: Int32Array): number {
    return this.seen.read(watcher, into);
  }

  watchers(target: number, into: Int32Array): number {
    return this.seenBy.read(target, into);
  }

  private isFollowingCheaper(): boolean {
    const { changed, live, positions, lastPositions, isRevised } = this.world.entities;
    const { watchers, typical } = this.reaches;
    let budget = watchers + live.length * VISIT_COST - changed.length * STEP_COST;
    for (let i = 0; i < changed.length && budget > 0; i++) {
      const handle = changed.items[i]!;
      this.probe.centerOn(positions, handle * 3);
      const step = Math.sqrt(this.probe.squaredDistance(lastPositions, handle * 3));
      budget -= (JUMP_COST - STEP_COST) * (step < typical && isRevised[handle] === 0 ? step / typical : 1);
    }
    return budget > 0;
  }

  private refreshAll(): void {
    this.finder.update(undefined);
    this.seen.beginRewrite();
    this.refreshEach(this.finder.order(), this.world.entities.live.length);
    this.seen.endRewrite();
  }

  private followChanges(): void {
    this.doubts ??= new Doubts(this.world, this.reaches, this.seen);
    const { doubts } = this;
    const { watchers, pairs } = doubts;
    doubts.begin();
    this.finder.update(doubts);
    this.refreshEach(watchers.items, watchers.length);
    for (let i = 0; i < pairs.length; i += 2) {
      if (!doubts.isWholeView(pairs.items[i]!)) this.settle(pairs.items[i]!, pairs.items[i + 1]!);
    }
  }

  /** Empties the views of those who were removed or stopped watching. */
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
    const { probe, found } = this;
    const { entities, settings } = this.world;
    const at = watcher * 3;
    const { views } = entities;
    const view = views[at]!;
    const depth = views[at + 1]!;
    const limit = views[at + 2]!;
    const version = probe.known.renew(entities.capacity);
    probe.known.marks[watcher] = version;
    probe.centerOn(entities.positions, at);
    probe.across = view * (1 + settings.margin);
    probe.along = depth * (1 + settings.margin);
    const kept = this.leavers.drop(watcher, probe);

    probe.across = view;
    probe.along = depth;
    let count = kept < limit || this.limit.narrow(watcher, probe) ? this.finder.find(probe, found, watcher) : 0;
    if (entities.restricted > 0) count = this.keepVisible(watcher, count);
    if (kept + count > limit) count = probe.known.keepNew(found, count);
    if (kept + count > limit) count = this.limit.choose(watcher, probe, found, count);
    if (count > 0) this.admit(watcher, count);
  }

  private keepVisible(watcher: number, count: number): number {
    const { found } = this;
    const { entities } = this.world;
    let kept = 0;
    for (let i = 0; i < count; i++) if (entities.maySee(watcher, found[i]!)) found[kept++] = found[i]!;
    return kept;
  }

  /** Adds the first `count` of `found` to a view, each once. */
  private admit(watcher: number, count: number): void {
    const { seen, found } = this;
    const { enter, entities } = this.world;
    const version = this.probe.known.renew(entities.capacity);
    const { marks } = this.probe.known;
    const held = seen.length(watcher);
    seen.resize(watcher, held + count);
    const { items } = seen;
    const end = seen.start(watcher) + held;
    const events = enter.reserve(count * 2);
    const first = enter.length;
    let admitted = 0;
    for (let i = 0; i < count; i++) {
      const target = found[i]!;
      if (marks[target] === version) continue;
      marks[target] = version;
      items[end + admitted] = target;
      events[first + admitted * 2] = watcher;
      events[first + admitted * 2 + 1] = target;
      admitted++;
    }
    enter.length = first + admitted * 2;
    if (admitted < count) seen.resize(watcher, held + admitted);
  }

  /** Brings one pair up to date, in a view that has room for the target. */
  private settle(watcher: number, target: number): void {
    const { seen, probe } = this;
    const { entities, enter, leave } = this.world;
    const at = seen.locate(watcher, target);
    if (at >= 0) {
      if (this.leavers.stays(watcher, target)) return;
      seen.removeAt(watcher, at);
      leave.pushPair(watcher, target);
      return;
    }
    probe.aim(entities, watcher);
    if (probe.contains(entities.positions, target * 3) === 0 || !entities.maySee(watcher, target)) return;
    seen.push(watcher, target);
    enter.pushPair(watcher, target);
  }
}
