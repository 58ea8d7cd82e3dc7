import type { Entities } from '../entities.ts';
import type { Shape } from '../options.ts';
import { Stamps } from '../storage/stamps.ts';

/**
 * A shape placed in the world: the one definition of "within". A point is given as an array and the place of
 * its x, which y and z follow. Probes are reused, because the engine allocates for each fractional argument of a call.
 */
export abstract class Probe {
  x = Number.NaN;
  y = Number.NaN;
  z = Number.NaN;
  /** How far it reaches along x, and along y. Only a box tells them apart. */
  across = Number.NaN;
  along = Number.NaN;
  /** The entities that a search need not report. */
  readonly known = new Stamps();

  /** 1 or 0 rather than a boolean, so that callers can count without a branch. */
  abstract contains(points: Float64Array, at: number): number;

  centerOn(points: Float64Array, at: number): void {
    this.x = points[at]!;
    this.y = points[at + 1]!;
    this.z = points[at + 2]!;
  }

  /** Takes the place and size of an entity's view. */
  aim({ positions, views }: Entities, watcher: number): void {
    this.centerOn(positions, watcher * 3);
    this.across = views[watcher * 3]!;
    this.along = views[watcher * 3 + 1]!;
  }

  squaredDistance(points: Float64Array, at: number): number {
    const dx = points[at]! - this.x;
    const dy = points[at + 1]! - this.y;
    return dx * dx + dy * dy;
  }
}

class Circle extends Probe {
  contains(points: Float64Array, at: number): number {
    return +(this.squaredDistance(points, at) <= this.across * this.across);
  }
}

class Sphere extends Circle {
  override squaredDistance(points: Float64Array, at: number): number {
    const dx = points[at]! - this.x;
    const dy = points[at + 1]! - this.y;
    const dz = points[at + 2]! - this.z;
    return dx * dx + dy * dy + dz * dz;
  }
}

class Box extends Probe {
  contains(points: Float64Array, at: number): number {
    const dx = points[at]! - this.x;
    const dy = points[at + 1]! - this.y;
    return +(Math.abs(dx) <= this.across) & +(Math.abs(dy) <= this.along);
  }
}

export function createProbe(shape: Shape): Probe {
  return new { circle: Circle, box: Box, sphere: Sphere }[shape]();
}
