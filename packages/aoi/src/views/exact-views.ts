import { withRoom } from '../storage/int-list.ts';
import { Lists } from '../storage/lists.ts';
import { Stamps } from '../storage/stamps.ts';
import type { Strategy, World } from '../strategy.ts';
import { maySee } from '../traits.ts';
import { Doubts } from './doubts.ts';
import type { Finder } from './finder.ts';
import { NearestLimit } from './nearest-limit.ts';
import { createProbe, type Probe } from './probe.ts';
import type { Reaches } from './reaches.ts';
import { WatcherLists } from './watcher-lists.ts';

/** Up to this share of changed entities, following each change is cheaper than refreshing every view. */
const FEW = 0.25;

/** Stores each watcher's view and applies the rules of shape, margin, kind and limit to what a finder finds. */
export class ExactViews implements Strategy {
  private readonly seen = new Lists();
  /** During a refresh: the watcher, and the targets that it keeps. */
  private readonly known = new Stamps();
  private found: Int32Array = new Int32Array(0);
  private readonly probe: Probe;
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
    this.limit = new NearestLimit(world, this.seen);
    this.seenBy = new WatcherLists(world, this.seen);
  }

  tick(): void {
    const { capacity, changed, live } = this.world.entities;
    this.seen.prepare(capacity);
    this.found = withRoom(this.found, capacity + 1);
    this.reaches.survey();
    if (changed.length <= live.length * FEW) this.followChanges();
    else this.refreshAll();
    this.seenBy.follow();
  }

  watching(watcher: number, into: Int32Array): number {
    return this.seen.read(watcher, into);
  }

  watchers(target: number, into: Int32Array): number {
    return this.seenBy.read(target, into);
  }

  private refreshAll(): void {
    const { changed, live, traits, anyRevised } = this.world.entities;
    this.finder.update(undefined);
    const order = this.finder.order();
    for (let i = 0; i < live.length; i++) this.refresh(order[i]!);
    if (!anyRevised) return;
    for (let i = 0; i < changed.length; i++) if (!traits[changed.items[i]!]) this.refresh(changed.items[i]!);
  }

  private followChanges(): void {
    this.doubts ??= new Doubts(this.world, this.reaches, this.seen);
    const { doubts } = this;
    const { watchers, pairs } = doubts;
    doubts.begin();
    this.finder.update(doubts);
    for (let i = 0; i < watchers.length; i++) this.refresh(watchers.items[i]!);
    for (let i = 0; i < pairs.length; i += 2) {
      if (!doubts.isWholeView(pairs.items[i]!)) this.settle(pairs.items[i]!, pairs.items[i + 1]!);
    }
  }

  /** Brings one view up to date: first who leaves, then who enters. */
  private refresh(watcher: number): void {
    const { seen, probe, found } = this;
    const { entities } = this.world;
    const { views } = entities;
    const watches = views[watcher * 3]! > 0;
    if (!watches && seen.length(watcher) === 0) return;
    probe.centerOn(entities.positions, watcher);
    const kept = this.dropLeavers(watcher);
    if (!watches) return;

    const limit = views[watcher * 3 + 2]!;
    probe.across = views[watcher * 3]!;
    probe.along = views[watcher * 3 + 1]!;
    let count = 0;
    if (kept < limit || this.limit.narrow(watcher, probe)) {
      count = this.known.keepNew(found, this.finder.find(probe, found, watcher));
      if (entities.restricted > 0) count = this.keepVisible(watcher, count);
    }
    if (kept + count > limit) count = this.limit.choose(watcher, probe, found, count);
    if (count > 0) this.admit(watcher, count);
  }

  /** Reports and removes the targets that no longer stay, marks the rest as known, and returns how many stay. */
  private dropLeavers(watcher: number): number {
    const { seen, probe, found } = this;
    const { entities, settings, leave } = this.world;
    const { positions, views, isRevised } = entities;
    const version = this.known.renew(entities.capacity);
    const { marks } = this.known;
    const { items } = seen;
    const start = seen.start(watcher);
    const end = start + seen.length(watcher);
    probe.across = views[watcher * 3]! * (1 + settings.margin);
    probe.along = views[watcher * 3 + 1]! * (1 + settings.margin);
    marks[watcher] = version;

    // Most targets plainly stay. The others are set aside, without a branch, for the full rule.
    const revised = isRevised[watcher]!;
    let top = start;
    let unsure = 0;
    for (let at = start; at < end; at++) {
      const target = items[at]!;
      const stays = probe.contains(positions, target) & ~(isRevised[target]! | revised);
      marks[target] = version;
      items[top] = target;
      found[unsure] = target;
      top += stays;
      unsure += 1 - stays;
    }
    const mayStay = entities.anyRevised || settings.speedMargin > 0;
    for (let i = 0; i < unsure; i++) {
      if (mayStay && this.holds(watcher, found[i]!)) items[top++] = found[i]!;
      else leave.pushPair(watcher, found[i]!);
    }
    seen.resize(watcher, top - start);
    return top - start;
  }

  /** The full rule for whether a target in view stays there. The probe is centred on the watcher. */
  private holds(watcher: number, target: number): boolean {
    const { probe } = this;
    const { margin, speedMargin } = this.world.settings;
    const { positions, views, steps, traits } = this.world.entities;
    const view = views[watcher * 3]!;
    const forSpeed = speedMargin > 0 ? Math.min(view, speedMargin * (steps[watcher]! + steps[target]!)) : 0;
    probe.across = view * (1 + margin) + forSpeed;
    probe.along = views[watcher * 3 + 1]! * (1 + margin) + forSpeed;
    return probe.contains(positions, target) === 1 && maySee(traits[watcher], traits[target]);
  }

  private keepVisible(watcher: number, count: number): number {
    const { found } = this;
    const { traits } = this.world.entities;
    let kept = 0;
    for (let i = 0; i < count; i++) if (maySee(traits[watcher], traits[found[i]!])) found[kept++] = found[i]!;
    return kept;
  }

  private admit(watcher: number, count: number): void {
    const { seen, found } = this;
    const { enter } = this.world;
    const held = seen.length(watcher);
    seen.resize(watcher, held + count);
    const { items } = seen;
    const end = seen.start(watcher) + held;
    const events = enter.reserve(count * 2);
    const first = enter.length;
    for (let i = 0; i < count; i++) {
      items[end + i] = found[i]!;
      events[first + i * 2] = watcher;
      events[first + i * 2 + 1] = found[i]!;
    }
    enter.length = first + count * 2;
  }

  /** Brings one pair up to date, in a view that has room for the target. */
  private settle(watcher: number, target: number): void {
    const { seen, probe } = this;
    const { entities, enter, leave } = this.world;
    const { positions, views, traits } = entities;
    const at = seen.locate(watcher, target);
    probe.centerOn(positions, watcher);
    if (at >= 0) {
      if (this.holds(watcher, target)) return;
      seen.removeAt(watcher, at);
      leave.pushPair(watcher, target);
      return;
    }
    probe.across = views[watcher * 3]!;
    probe.along = views[watcher * 3 + 1]!;
    if (probe.contains(positions, target) === 0 || !maySee(traits[watcher], traits[target])) return;
    seen.push(watcher, target);
    enter.pushPair(watcher, target);
  }
}
