import { widen } from '../cells.ts';
import type { Entities } from '../entities.ts';
import { IntList } from '../storage/int-list.ts';
import type { Doubts } from '../views/doubts.ts';
import type { Finder } from '../views/finder.ts';
import type { Probe } from '../views/probe.ts';
import type { Reaches } from '../views/reaches.ts';
import { BoxedPairs } from './boxed-pairs.ts';
import { BODY, type Crossings, HIGH, LinkedAxis, LOW } from './linked-axis.ts';

const LANDMARK_SPACING = 32;

/**
 * Two linked lists, sorted by x and by y. Each watcher has sentinel nodes at either end of its reach, and a pair
 * begins or ends when a sentinel and a body pass each other. The work follows how far things move, and an entity that
 * stands still costs nothing.
 */
export class CrossList implements Finder, Crossings {
  private readonly xs: LinkedAxis;
  private readonly ys: LinkedAxis;
  private readonly targets = new BoxedPairs((watcher, target) => this.isBoxed(watcher, target));
  private readonly watchers = new BoxedPairs((target, watcher) => this.isBoxed(watcher, target));
  /** Those who are linked afresh in this tick, because they are new or went too far to walk. */
  private readonly arrivals = new IntList();
  private readonly near = new IntList();
  private readonly entities: Entities;
  private readonly reaches: Reaches;

  /** A `landmarkSpacing` of Infinity plants none, which shows what they save. */
  constructor(entities: Entities, reaches: Reaches, landmarkSpacing = LANDMARK_SPACING) {
    this.entities = entities;
    this.reaches = reaches;
    this.xs = new LinkedAxis(landmarkSpacing);
    this.ys = new LinkedAxis(landmarkSpacing);
  }

  update(doubts: Doubts | undefined): void {
    const { xs, ys, targets, watchers, arrivals } = this;
    const { changed, capacity, traits } = this.entities;
    xs.reserve(capacity);
    ys.reserve(capacity);
    targets.prepare(capacity);
    watchers.prepare(capacity);
    arrivals.clear();
    for (let i = 0; i < changed.length; i++) {
      const handle = changed.items[i]!;
      if (this.canWalk(handle)) {
        this.walk(xs, 0, handle);
        this.walk(ys, 1, handle);
      } else {
        this.depart(handle);
        if (traits[handle] !== undefined) arrivals.push(handle);
      }
    }
    for (let i = 0; i < arrivals.length; i++) this.arrive(arrivals.items[i]!);
    // Before the sweep, the lists still name the watchers that an entity has just left.
    if (doubts !== undefined) this.raise(doubts);
    targets.sweep();
    watchers.sweep();
  }

  find(probe: Probe, found: Int32Array, watcher: number): number {
    const { positions } = this.entities;
    const { marks, version } = probe.known;
    const boxed = this.targets.lists.read(watcher, found);
    let count = 0;
    for (let i = 0; i < boxed; i++) {
      const target = found[i]!;
      found[count] = target;
      count += probe.contains(positions, target * 3) & +(marks[target] !== version);
    }
    return count;
  }

  order(): Int32Array {
    return this.entities.live.items;
  }

  cross(axis: LinkedAxis, watcher: number, target: number, inward: boolean): void {
    if (!(axis === this.xs ? this.ys : this.xs).spans(watcher, target) || watcher === target) return;
    if (inward) this.pair(watcher, target);
    else {
      this.targets.markStale(watcher);
      this.watchers.markStale(target);
    }
  }

  /** Walking farther than a view passes more nodes than arriving afresh does. */
  private canWalk(handle: number): boolean {
    const { positions, lastPositions, isRevised } = this.entities;
    const dx = positions[handle * 3]! - lastPositions[handle * 3]!;
    const dy = positions[handle * 3 + 1]! - lastPositions[handle * 3 + 1]!;
    return isRevised[handle] === 0 && Math.abs(dx) + Math.abs(dy) <= this.reaches.ordinary;
  }

  private walk(axis: LinkedAxis, dimension: number, handle: number): void {
    const node = handle * 4;
    if (axis.isLinked(node + LOW)) {
      // The sentinel that widens the span goes first, so that the two never pass each other.
      const first = this.coordinate(dimension, node + HIGH) > axis.values[node + HIGH]! ? HIGH : LOW;
      this.slide(axis, dimension, node + first);
      this.slide(axis, dimension, node + LOW + HIGH - first);
    }
    this.slide(axis, dimension, node + BODY);
  }

  private slide(axis: LinkedAxis, dimension: number, node: number): void {
    axis.values[node] = this.coordinate(dimension, node);
    axis.slide(node, this);
  }

  /** Where a node belongs now. */
  private coordinate(dimension: number, node: number): number {
    const handle = node >> 2;
    const center = this.entities.positions[handle * 3 + dimension]!;
    return center + ((node & 3) - BODY) * widen(this.reaches.of(handle), center, 0);
  }

  private depart(handle: number): void {
    for (let node = handle * 4 + LOW; node <= handle * 4 + HIGH; node++) {
      this.xs.remove(node);
      this.ys.remove(node);
    }
    this.targets.markAllStale(handle, this.watchers);
    this.watchers.markAllStale(handle, this.targets);
  }

  /** Links an entity, and finds its pairs by walking the x list to either side of it. */
  private arrive(handle: number): void {
    const { xs, ys, reaches } = this;
    const body = handle * 4 + BODY;
    const sentinels = reaches.of(handle) > 0 ? 1 : 0;
    for (let node = body - sentinels; node <= body + sentinels; node++) {
      xs.values[node] = this.coordinate(0, node);
      ys.values[node] = this.coordinate(1, node);
      xs.insert(node);
      ys.insert(node);
    }
    this.meetAlong(xs.previous, handle);
    this.meetAlong(xs.next, handle);
    for (let i = 0; i < reaches.farSighted.length; i++) {
      const watcher = reaches.farSighted.items[i]!;
      if (watcher !== handle && this.isBoxed(watcher, handle)) this.pair(watcher, handle);
    }
  }

  private meetAlong(links: Int32Array, handle: number): void {
    const { reaches } = this;
    const { values } = this.xs;
    const x = values[handle * 4 + BODY]!;
    // Sentinels were widened once, so twice is sure to cover them.
    const reach = widen(widen(Math.max(reaches.ordinary, reaches.of(handle)), x, 0), x, 0);
    for (let node = links[handle * 4 + BODY]!; Math.abs(values[node]! - x) <= reach; node = links[node]!) {
      if ((node & 3) !== BODY) continue;
      const other = node >> 2;
      if (this.isBoxed(handle, other)) this.pair(handle, other);
      if (this.isBoxed(other, handle) && reaches.of(other) <= reaches.ordinary) this.pair(other, handle);
    }
  }

  private isBoxed(watcher: number, target: number): boolean {
    return this.ys.spans(watcher, target) && this.xs.spans(watcher, target);
  }

  private pair(watcher: number, target: number): void {
    this.targets.lists.push(watcher, target);
    this.watchers.lists.push(target, watcher);
  }

  private raise(doubts: Doubts): void {
    const { changed } = this.entities;
    const { lists } = this.watchers;
    for (let i = 0; i < changed.length; i++) {
      const target = changed.items[i]!;
      const near = this.near.reserve(lists.length(target));
      doubts.consider(target, near, lists.read(target, near));
    }
  }
}
