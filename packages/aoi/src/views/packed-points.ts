import { copyPoint } from '../entities.ts';
import { withRoom } from '../storage/int-list.ts';
import type { Probe } from './probe.ts';

/** `collect` reads up to this many points past the end of its range. */
export const OVERRUN = 3;
/** In a run this long, those already known come in stretches that are worth a branch to skip. */
const CROWD = 48;

/** Copies of positions with their handles, side by side in the order that a strategy reads them. */
export class PackedPoints {
  points: Float64Array = new Float64Array(0);
  handles: Int32Array = new Int32Array(0);
  length = 0;

  /** Keeps the points that fit. What lies past the end is made to be nowhere. */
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

  /** Appends to the first `count` of `found` those from `from` up to `to` that the probe contains and does not know. */
  collect(probe: Probe, from: number, to: number, found: Int32Array, count: number): number {
    const { points, handles } = this;
    const { marks, version } = probe.known;
    const isCrowd = to - from > CROWD;
    let total = count | 0;
    // The hottest loop. It avoids branches, since no predictor can learn which candidates pass, and takes four at a
    // time, since the engine checks each array's type and place anew in every round.
    for (let index = from | 0; index < to; index += 4) {
      const at = index * 3;
      const a = handles[index]!;
      const b = handles[index + 1]!;
      const c = handles[index + 2]!;
      const d = handles[index + 3]!;
      const isNewA = +(marks[a] !== version);
      const isNewB = +(marks[b] !== version);
      const isNewC = +(marks[c] !== version);
      const isNewD = +(marks[d] !== version);
      if (isCrowd && (isNewA | isNewB | isNewC | isNewD) === 0) continue;
      found[total] = a;
      total += probe.contains(points, at) & isNewA;
      found[total] = b;
      total += probe.contains(points, at + 3) & isNewB;
      found[total] = c;
      total += probe.contains(points, at + 6) & isNewC;
      found[total] = d;
      total += probe.contains(points, at + 9) & isNewD;
    }
    return total;
  }
}
