import type { Lists } from '../storage/lists.ts';
import { select } from '../storage/select.ts';
import { withRoom } from '../storage/with-room.ts';
import type { World } from '../strategy.ts';
import type { QueryShape } from './query-shape.ts';

/** Added to a candidate's handle, so that in a tie it ranks behind every target already in view. */
const CANDIDATE = 2 ** 31;

/**
 * Limits a view to its nearest N targets. A target already in view counts as nearer by `view × limitMargin`, so the
 * farthest ones do not flicker. Ties go to those in view, and then to the lower handle.
 */
export class NearestLimit {
  private scores: Float64Array = new Float64Array(0);
  private scratch: Float64Array = new Float64Array(0);
  private readonly world: World;
  private readonly seen: Lists;

  constructor(world: World, seen: Lists) {
    this.world = world;
    this.seen = seen;
  }

  /**
   * Shrinks a full view's shape to where a candidate could displace a target. Returns false if nothing is left of it,
   * as in a packed crowd.
   */
  narrow(watcher: number, shape: QueryShape): boolean {
    const { positions, views } = this.world.entities;
    const { items } = this.seen;
    let farthest = 0;
    for (let at = this.seen.start(watcher), end = at + this.seen.length(watcher); at < end; at++) {
      const squared = shape.squaredDistance(positions, items[at]! * 3);
      if (squared > farthest) farthest = squared;
    }
    const reach = (Math.sqrt(farthest) - views[watcher * 3]! * this.world.settings.limitMargin) * (1 + 1e-9);
    shape.halfWidth = Math.min(shape.halfWidth, reach);
    shape.halfDepth = Math.min(shape.halfDepth, reach);
    return reach > 0;
  }

  /**
   * Keeps the nearest of the view's targets and the candidates, and reports the other targets as leaves. Returns how
   * many candidates remain.
   */
  choose(watcher: number, shape: QueryShape, candidates: Int32Array, count: number): number {
    const { seen } = this;
    const { entities, settings, leave } = this.world;
    const { positions, views } = entities;
    const { items } = seen;
    const start = seen.start(watcher);
    const held = seen.length(watcher);
    const total = held + count;
    const limit = views[watcher * 3 + 2]!;
    const credit = views[watcher * 3]! * settings.limitMargin;
    this.scores = withRoom(this.scores, total);
    this.scratch = withRoom(this.scratch, total);
    const { scores, scratch } = this;

    for (let i = 0; i < total; i++) {
      const target = i < held ? items[start + i]! : candidates[i - held]!;
      const distance = Math.sqrt(shape.squaredDistance(positions, target * 3));
      scores[i] = i < held ? distance - credit : distance;
      scratch[i] = scores[i]!;
    }
    select(scratch, total, limit - 1);
    const cutoff = scratch[limit - 1]!;

    let places = limit;
    let tied = 0;
    for (let i = 0; i < total; i++) {
      places -= +(scores[i]! < cutoff);
      if (scores[i] === cutoff) scratch[tied++] = i < held ? items[start + i]! : candidates[i - held]! + CANDIDATE;
    }
    select(scratch, tied, places - 1);
    const lastTied = scratch[places - 1]!;

    let kept = 0;
    for (let i = 0; i < held; i++) {
      const target = items[start + i]!;
      if (scores[i]! < cutoff || (scores[i] === cutoff && target <= lastTied)) items[start + kept++] = target;
      else leave.pushPair(watcher, target);
    }
    seen.resize(watcher, kept);
    let admitted = 0;
    for (let i = held; i < total; i++) {
      const target = candidates[i - held]!;
      if (scores[i]! < cutoff || (scores[i] === cutoff && target + CANDIDATE <= lastTied))
        candidates[admitted++] = target;
    }
    return admitted;
  }
}
