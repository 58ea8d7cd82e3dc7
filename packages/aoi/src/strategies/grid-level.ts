import { widen } from '../cells.ts';
import type { Entities } from '../entities.ts';
import { withRoom } from '../storage/with-room.ts';
import { OVERRUN, PackedPoints } from '../views/packed-points.ts';
import type { QueryShape } from '../views/query-shape.ts';

/** The most extra candidates that a row's two runs can overrun by. Starting a row costs about as much. */
const ROW_EFFORT = 2 * OVERRUN;
/** With fewer columns, the rows of one search would overlap in the table. */
const MIN_COLUMNS = 16;

/**
 * Every entity, counting-sorted by cell at one cell size. A cell's bucket is `layer × Q + row × P + column`, wrapped
 * to a table that grows with the entities, so the world needs no bounds and a row of cells is one run of memory.
 * Cells that share a bucket only add candidates.
 */
export class GridLevel {
  readonly sorted = new PackedPoints();
  /** The work that the last `find` took, in candidates. */
  effort = 0;
  /** Cells per unit of distance. There is one layer unless views are spheres. */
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
    // Narrow columns cut the wasted candidates at each end of a run, without adding runs.
    this.columnScale = 4 / cellSize;
    this.layerScale = layered ? 0.5 / cellSize : 0;
  }

  build(entities: Entities): void {
    const { live, positions } = entities;
    const count = live.length;
    const handles = live.items;
    const size = 2 << (32 - Math.clz32(count));
    this.mask = size - 1;
    this.chooseStrides(entities);
    this.starts = withRoom(this.starts, size + 1);
    this.buckets = withRoom(this.buckets, count);
    this.sorted.resize(count);

    const { starts, buckets, sorted, mask, rowStride, layerStride, rowScale, columnScale, layerScale } = this;
    starts.fill(0, 0, size + 1);
    for (let i = 0; i < count; i++) {
      const at = handles[i]! * 3;
      const layer = layerScale === 0 ? 0 : Math.imul(Math.floor(positions[at + 2]! * layerScale), layerStride);
      const row = Math.imul(Math.floor(positions[at + 1]! * rowScale), rowStride);
      const bucket = (layer + row + (Math.floor(positions[at]! * columnScale) | 0)) & mask;
      buckets[i] = bucket;
      starts[bucket]!++;
    }
    for (let bucket = 0, total = 0; bucket <= size; bucket++) {
      total = (total + starts[bucket]!) | 0;
      starts[bucket] = total;
    }
    for (let i = 0; i < count; i++) sorted.put(--starts[buckets[i]!]!, positions, handles[i]!);
  }

  find(shape: QueryShape, found: Int32Array): number {
    const { starts, sorted, mask, rowStride, rowScale, columnScale, layerScale } = this;
    const { x, y, z } = shape;
    const halfWidth = widen(shape.halfWidth, x, y);
    const halfDepth = widen(shape.halfDepth, x, y);
    const left = Math.floor((x - halfWidth) * columnScale);
    const bottom = Math.floor((y - halfDepth) * rowScale);
    const columns = Math.floor((x + halfWidth) * columnScale) - left + 1;
    const rows = Math.floor((y + halfDepth) * rowScale) - bottom + 1;
    let lowest = 0;
    let layers = 1;
    if (layerScale !== 0) {
      const up = widen(shape.halfWidth, z, 0);
      lowest = Math.max(this.lowestLayer, Math.floor((z - up) * layerScale));
      layers = Math.min(this.highestLayer, Math.floor((z + up) * layerScale)) - lowest + 1;
    }
    if (columns > mask || rows * layers * ROW_EFFORT > sorted.length) return this.findAmongAll(shape, found);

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
        // Runs that overlap in the table repeat entities. This check bounds both the repeats and the work.
        examined += to - from + wrapped + ROW_EFFORT;
        if (examined > sorted.length) return this.findAmongAll(shape, found);
        count = sorted.collect(shape, from, to, found, count);
        if (wrapped > 0) count = sorted.collect(shape, 0, wrapped, found, count);
      }
    }
    this.effort = examined;
    return count;
  }

  private findAmongAll(shape: QueryShape, found: Int32Array): number {
    this.effort = this.sorted.length;
    return this.sorted.collect(shape, 0, this.sorted.length, found, 0);
  }

  /** Any strides give right answers; good ones keep neighbours close in memory. */
  private chooseStrides(entities: Entities): void {
    const size = this.mask + 1;
    const sampling = 1 + (entities.live.length >> 7);
    const columns = this.span(entities, 0, sampling) + MIN_COLUMNS;
    const rows = this.span(entities, 1, sampling);
    // Height is measured exactly, since searches stop at the lowest and highest layers.
    const layers = this.layerScale === 0 ? 1 : this.span(entities, 2, 1);
    const isCompact = columns * rows * layers <= size * 2;
    // In a sparse world, strides that are irrational fractions of the table spread rows and layers evenly over it.
    this.rowStride = (isCompact ? columns : size * 0.6180339887) | 1;
    this.layerStride = (isCompact ? this.rowStride * (rows + 2) : size * 0.2971565082) | 1;
  }

  /** How many cells lie between the extremes of every `sampling`th entity along an axis. */
  private span({ live, positions }: Entities, axis: number, sampling: number): number {
    const scale = axis === 0 ? this.columnScale : axis === 1 ? this.rowScale : this.layerScale;
    let lowest = Infinity;
    let highest = -Infinity;
    for (let i = 0; i < live.length; i += sampling) {
      const cell = Math.floor(positions[live.items[i]! * 3 + axis]! * scale);
      lowest = Math.min(lowest, cell);
      highest = Math.max(highest, cell);
    }
    if (axis === 2) {
      this.lowestLayer = lowest;
      this.highestLayer = highest;
    }
    return Math.min(Math.max(1, highest - lowest + 1), 2 ** 29) | 0;
  }
}
