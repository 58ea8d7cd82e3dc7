import type { Lists } from '../storage/lists.ts';
import type { World } from '../strategy.ts';
import { createProbe, type Probe } from './probe.ts';

/** Targets are tested a block at a time, for one bit each. */
const BLOCK = 28;

/** Decides who stays in a view, and reports who does not. */
export class Leavers {
  private readonly edge: Probe;
  private readonly world: World;
  private readonly seen: Lists;

  constructor(world: World, seen: Lists) {
    this.world = world;
    this.seen = seen;
    this.edge = createProbe(world.settings.shape);
  }

  /** The full rule for whether a target in view stays there. */
  stays(watcher: number, target: number): boolean {
    const { edge } = this;
    const { entities, settings } = this.world;
    const { margin, speedMargin } = settings;
    const { positions, steps } = entities;
    edge.aim(entities, watcher);
    const forSpeed = speedMargin > 0 ? Math.min(edge.across, speedMargin * (steps[watcher]! + steps[target]!)) : 0;
    edge.across = edge.across * (1 + margin) + forSpeed;
    edge.along = edge.along * (1 + margin) + forSpeed;
    return edge.contains(positions, target * 3) === 1 && entities.maySee(watcher, target);
  }

  /**
   * Removes the leavers from a view, and returns how many stay. `probe` must be the view with its plain margin, and
   * comes to know every target that was in it.
   */
  drop(watcher: number, probe: Probe): number {
    const { seen } = this;
    const { entities, settings, leave } = this.world;
    const { positions } = entities;
    const { marks, version } = probe.known;
    const formerStart = seen.start(watcher);
    const start = seen.carry(watcher);
    const { items } = seen;
    const source = seen.former ?? items;
    const shift = formerStart - start;
    let top = start + seen.length(watcher);
    const needsFullRule = entities.anyRevised || settings.speedMargin > 0;
    // Backwards, so that the last target, which fills a leaver's place, is one that stays.
    for (let last = top - 1; last >= start; last -= BLOCK) {
      const first = Math.max(start, last - BLOCK + 1);
      let inside = 0;
      // Unrolled as `PackedPoints.collect` is. In a function of its own, the engine would not inline `contains`.
      for (let at = first; at <= last; at += 4) {
        const second = Math.min(at + 1, last);
        const third = Math.min(at + 2, last);
        const fourth = Math.min(at + 3, last);
        const a = source[at + shift]!;
        const b = source[second + shift]!;
        const c = source[third + shift]!;
        const d = source[fourth + shift]!;
        items[at] = a;
        items[second] = b;
        items[third] = c;
        items[fourth] = d;
        marks[a] = marks[b] = marks[c] = marks[d] = version;
        const four =
          probe.contains(positions, a * 3) |
          (probe.contains(positions, b * 3) << 1) |
          (probe.contains(positions, c * 3) << 2) |
          (probe.contains(positions, d * 3) << 3);
        inside |= four << (at - first);
      }
      let unsure = ~inside & ((2 << (last - first)) - 1);
      if (entities.anyRevised) unsure |= this.revised(watcher, first, last);
      if (unsure === 0) continue;

      const events = leave.reserve(2 * (last - first + 1));
      let written = leave.length;
      while (unsure !== 0) {
        const bit = 31 - Math.clz32(unsure);
        unsure ^= 1 << bit;
        const target = items[first + bit]!;
        if (needsFullRule && this.stays(watcher, target)) continue;
        events[written++] = watcher;
        events[written++] = target;
        items[first + bit] = items[--top]!;
      }
      leave.length = written;
    }
    seen.resize(watcher, top - start);
    return top - start;
  }

  /** A bit for each target whose traits, or whose watcher's, have changed. */
  private revised(watcher: number, first: number, last: number): number {
    const { items } = this.seen;
    const { isRevised } = this.world.entities;
    const own = isRevised[watcher]!;
    let bits = 0;
    for (let at = first; at <= last; at++) bits |= (isRevised[items[at]!]! | own) << (at - first);
    return bits;
  }
}
