import type { Geometry } from '../geometry.ts';
import type { Entity } from './entity.ts';

/** Areas that nobody needs any more are dropped this often, so pacing across a border changes nothing. */
const REVIEW_MS = 10_000;

/** The areas of a line in which this gateway's watchers can see, or soon could. */
export class Interest {
  areas: Set<number> = new Set();
  /** Counts up whenever `areas` changes. */
  version = 0;
  #reviewedAt = 0;

  widen(watcher: Entity, geometry: Geometry): void {
    const { x, y, viewer } = watcher;
    const reach = geometry.sightReach(watcher.profile);
    const left = geometry.viewArea(x - reach);
    const right = geometry.viewArea(x + reach);
    const bottom = geometry.viewArea(y - reach);
    const top = geometry.viewArea(y + reach);
    const [first, last] = [areaKey(left, bottom), areaKey(right, top)];
    if (viewer!.firstArea === first && viewer!.lastArea === last) return;
    viewer!.firstArea = first;
    viewer!.lastArea = last;
    const { size } = this.areas;
    for (let ax = left; ax <= right; ax++) for (let ay = bottom; ay <= top; ay++) this.areas.add(areaKey(ax, ay));
    if (this.areas.size > size) this.version++;
  }

  isDue(now: number): boolean {
    return now - this.#reviewedAt > REVIEW_MS;
  }

  review(watchers: Iterable<Entity>, geometry: Geometry, now: number): void {
    const { areas, version } = this;
    this.#reviewedAt = now;
    this.areas = new Set();
    for (const watcher of watchers) {
      watcher.viewer!.firstArea = -1;
      this.widen(watcher, geometry);
    }
    const same = areas.size === this.areas.size && [...areas].every((area) => this.areas.has(area));
    this.version = same ? version : version + 1;
  }
}

/** A small integer. Areas thousands apart may share one, which only makes for copies that nobody sees. */
export function areaKey(ax: number, ay: number): number {
  return ((ax & 0x7fff) << 15) | (ay & 0x7fff);
}
