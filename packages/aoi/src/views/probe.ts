import type { Shape } from '../options.ts';

/**
 * A shape placed in the world: the one definition of "within". Points are arrays of x, y and z in turn. A probe is
 * reused and passed by reference, because the engine allocates for each fractional argument of a call.
 */
export abstract class Probe {
  x = Number.NaN;
  y = Number.NaN;
  z = Number.NaN;
  /** How far it reaches along x, and along y. Only a box tells them apart. */
  across = Number.NaN;
  along = Number.NaN;

  /** 1 or 0 rather than a boolean, so that callers can count without a branch. */
  abstract contains(points: Float64Array, index: number): number;

  centerOn(points: Float64Array, index: number): void {
    this.x = points[index * 3]!;
    this.y = points[index * 3 + 1]!;
    this.z = points[index * 3 + 2]!;
  }

  squaredDistance(points: Float64Array, index: number): number {
    const dx = points[index * 3]! - this.x;
    const dy = points[index * 3 + 1]! - this.y;
    return dx * dx + dy * dy;
  }
}

class Circle extends Probe {
  contains(points: Float64Array, index: number): number {
    return +(this.squaredDistance(points, index) <= this.across * this.across);
  }
}

class Sphere extends Circle {
  override squaredDistance(points: Float64Array, index: number): number {
    const dz = points[index * 3 + 2]! - this.z;
    return super.squaredDistance(points, index) + dz * dz;
  }
}

class Box extends Probe {
  contains(points: Float64Array, index: number): number {
    const dx = points[index * 3]! - this.x;
    const dy = points[index * 3 + 1]! - this.y;
    return +(Math.abs(dx) <= this.across) & +(Math.abs(dy) <= this.along);
  }
}

export function createProbe(shape: Shape): Probe {
  return new { circle: Circle, box: Box, sphere: Sphere }[shape]();
}
