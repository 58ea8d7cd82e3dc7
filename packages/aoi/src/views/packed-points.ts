import { copyPoint } from '../entities.ts';
import { withRoom } from '../storage/with-room.ts';
import type { QueryShape } from './query-shape.ts';

/** `collect` reads up to this many points past the end of its range. */
export const OVERRUN = 3;
/** In a run this long, excluded points come in stretches, so a branch that skips them is worth its cost. */
const CROWD = 48;

/** Copies of positions with their handles, side by side in the order that a strategy reads them. */
export class PackedPoints {
  points: Float64Array = new Float64Array(0);
  handles: Int32Array = new Int32Array(0);
  length = 0;

  /** Keeps the points that fit. The padding past the end gets NaN positions, which no shape contains. */
  resize(length: number): void {
    if (length + OVERRUN > this.handles.length) {
      this.handles = withRoom(this.handles, length + OVERRUN);
      this.points = withRoom(this.points, this.handles.length * 3);
    }
    for (let index = length; index < length + OVERRUN; index++) this.points[index * 3] = Number.NaN;
    this.length = length;
  }

  put(index: number, positions: Float64Array, handle: number): void {
    copyPoint(positions, handle, this.points, index);
    this.handles[index] = handle;
  }

  /** Appends to `found`, after `count`, the points in [from, to) that the shape contains and does not exclude. */
  collect(shape: QueryShape, from: number, to: number, found: Int32Array, count: number): number {
    const { points, handles } = this;
    const { stamps, epoch } = shape.excluded;
    const isCrowd = to - from > CROWD;
    let total = count | 0;
    // The hottest loop. It avoids branches, since the CPU cannot predict which candidates pass. It takes four at a
    // time, since V8 rechecks each array's type and address in every iteration.
    for (let index = from | 0; index < to; index += 4) {
      const at = index * 3;
      const a = handles[index]!;
      const b = handles[index + 1]!;
      const c = handles[index + 2]!;
      const d = handles[index + 3]!;
      const isNewA = +(stamps[a] !== epoch);
      const isNewB = +(stamps[b] !== epoch);
      const isNewC = +(stamps[c] !== epoch);
      const isNewD = +(stamps[d] !== epoch);
      if (isCrowd && (isNewA | isNewB | isNewC | isNewD) === 0) continue;
      found[total] = a;
      total += shape.contains(points, at) & isNewA;
      found[total] = b;
      total += shape.contains(points, at + 3) & isNewB;
      found[total] = c;
      total += shape.contains(points, at + 6) & isNewC;
      found[total] = d;
      total += shape.contains(points, at + 9) & isNewD;
    }
    return total;
  }
}
