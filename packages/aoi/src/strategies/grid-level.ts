import { widen } from '../cells.ts';
import type { Entities } from '../entities.ts';
import { withRoom } from '../storage/int-list.ts';
import { PackedPoints } from '../views/packed-points.ts';
import type { Probe } from '../views/probe.ts';

/** Starting on a row costs about as much as testing this many candidates. */
const ROW_EFFORT = 8;

/**
 * Every entity, counting-sorted by cell at one cell size. A cell's bucket is `layer × Q + row × P + column`, wrapped
 * to a table that grows with the entities, so the world needs no bounds and a row of cells is one run of memory.
 * Cells that share a bucket only add candidates.
 */
export class GridLevel {
  readonly sorted = new PackedPoints();
  /** The work that the last `find` took, in candidates. */
  effort = 0;
  /** Cells to a unit of distance. Layers are 0 unless views are spheres. */
  private rowScale = Number.NaN;
  private columnScale = Number.NaN;
  private layerScale = Number.NaN;
  private lowestLayer = Number.NaN;
  private highestLayer = Number.NaN;
  private mask = 0;
  private rowStride = 0;
  private layerStride = 0;
  /** Bucket b holds the points from starts[b] up to starts[b + 1]. */
  private starts: Int32Array = new Int32Array(0);
  private buckets: Int32Array = new Int32Array(0);

  setCellSize(cellSize: number, layered: boolean): void {
    this.rowScale = 1 / cellSize;
    // Narrow columns trim the ends of a run, and add no runs.
    this.columnScale = 4 / cellSize;
    this.layerScale = layered ? 0.5 / cellSize : 0;
  }

  build({ live, positions }: Entities): void {
    const count = live.length;
    const handles = live.items;
    const size = 2 << (32 - Math.clz32(count));
    this.mask = size - 1;
    // Irrational shares of the table spread successive rows and layers evenly over it.
    this.rowStride = (size * 0.6180339887) | 1;
    this.layerStride = (size * 0.2971565082) | 1;
    this.starts = withRoom(this.starts, size + 1);
    this.buckets = withRoom(this.buckets, count);
    this.sorted.reserve(count);
    this.sorted.length = count;

    const { starts, buckets, sorted, mask, rowStride, layerStride, rowScale, columnScale, layerScale } = this;
    starts.fill(0, 0, size + 1);
    let lowest = layerScale === 0 ? 0 : Infinity;
    let highest = layerScale === 0 ? 0 : -Infinity;
    for (let i = 0; i < count; i++) {
      const at = handles[i]! * 3;
      let bucket = Math.imul(Math.floor(positions[at + 1]! * rowScale), rowStride);
      if (layerScale !== 0) {
        const layer = Math.floor(positions[at + 2]! * layerScale);
        lowest = Math.min(lowest, layer);
        highest = Math.max(highest, layer);
        bucket = (bucket + Math.imul(layer, layerStride)) | 0;
      }
      bucket = (bucket + (Math.floor(positions[at]! * columnScale) | 0)) & mask;
      buckets[i] = bucket;
      starts[bucket]!++;
    }
    this.lowestLayer = lowest;
    this.highestLayer = highest;
    for (let bucket = 0, total = 0; bucket <= size; bucket++) {
      total = (total + starts[bucket]!) | 0;
      starts[bucket] = total;
    }
    for (let i = 0; i < count; i++) sorted.put(--starts[buckets[i]!]!, positions, handles[i]!);
  }

  find(probe: Probe, found: Int32Array): number {
    const { starts, sorted, mask, rowStride, rowScale, columnScale, layerScale } = this;
    const { x, y, z } = probe;
    const across = widen(probe.across, x, y);
    const along = widen(probe.along, x, y);
    const left = Math.floor((x - across) * columnScale);
    const bottom = Math.floor((y - along) * rowScale);
    const columns = Math.floor((x + across) * columnScale) - left + 1;
    const rows = Math.floor((y + along) * rowScale) - bottom + 1;
    let lowest = 0;
    let layers = 1;
    if (layerScale !== 0) {
      const up = widen(probe.across, z, 0);
      lowest = Math.max(this.lowestLayer, Math.floor((z - up) * layerScale));
      layers = Math.min(this.highestLayer, Math.floor((z + up) * layerScale)) - lowest + 1;
    }
    if (columns > mask || rows * layers * ROW_EFFORT > sorted.length) return this.findAmongAll(probe, found);

    const width = columns | 0;
    const height = rows | 0;
    const depth = layers | 0;
    const corner = (Math.imul(bottom, rowStride) + Math.imul(lowest, this.layerStride) + (left | 0)) | 0;
    let count = 0;
    let examined = 0;
    for (let layer = 0; layer < depth; layer++) {
      let first = (corner + Math.imul(layer, this.layerStride)) & mask;
      for (let row = 0; row < height; row++, first = (first + rowStride) & mask) {
        const end = first + width;
        const from = starts[first]!;
        const to = end > mask ? sorted.length : starts[end]!;
        const wrapped = end > mask ? starts[end & mask]! : 0;
        // Runs that overlap in the table repeat entities. This bounds both the repeats and the work.
        examined += to - from + wrapped;
        if (examined > sorted.length) return this.findAmongAll(probe, found);
        count = sorted.collect(probe, from, to, found, count);
        if (wrapped > 0) count = sorted.collect(probe, 0, wrapped, found, count);
      }
    }
    this.effort = examined + height * depth * ROW_EFFORT;
    return count;
  }

  private findAmongAll(probe: Probe, found: Int32Array): number {
    this.effort = this.sorted.length;
    return this.sorted.collect(probe, 0, this.sorted.length, found, 0);
  }
}
