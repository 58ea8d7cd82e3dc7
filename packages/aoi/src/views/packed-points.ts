import { copyPoint } from '../entities.ts';
import { withRoom } from '../storage/int-list.ts';
import type { Probe } from './probe.ts';

/** Copies of positions with their handles, side by side in the order that a strategy reads them. */
export class PackedPoints {
  points: Float64Array = new Float64Array(0);
  handles: Int32Array = new Int32Array(0);
  length = 0;

  reserve(capacity: number): void {
    this.points = withRoom(this.points, capacity * 3);
    this.handles = withRoom(this.handles, capacity);
  }

  put(index: number, positions: Float64Array, handle: number): void {
    copyPoint(positions, handle, this.points, index);
    this.handles[index] = handle;
  }

  /** Appends to the first `count` of `found` those from `from` up to `to` that the probe contains. */
  collect(probe: Probe, from: number, to: number, found: Int32Array, count: number): number {
    const { points, handles } = this;
    let total = count;
    for (let index = from; index < to; index++) {
      // No branch: about half of the candidates pass, which a predictor cannot learn.
      found[total] = handles[index]!;
      total += probe.contains(points, index);
    }
    return total;
  }
}
