import { cellOf, DEFAULT_LAYERS, DEFAULT_LAYERS_ID, LayerTable } from '@earshot/aoi';
import { withRoom } from '@earshot/aoi/with-room';
import { type SpeechOrigin, WHOLE_CELL, WHOLE_LINE } from '@earshot/store';
import { EntityIndex } from './entity-index.ts';
import type { EntityProps } from './entity-props.ts';
import type { Geometry, Point } from './geometry.ts';

const NONE = new Int32Array(0);

/** The entities of a line that hear. Layers and interiors are an integer each, so a search visits no entity. */
export class Listeners<Item extends Point & { props: EntityProps }> extends EntityIndex<Item> {
  /** The handles that `search` last found. */
  found: Int32Array = NONE;
  #geometry: Geometry;
  /** Undefined until a listener has layers. */
  #layers: LayerTable | undefined;
  /** By handle: the id of the listener's `hearsOn`. Filled once `#layers` exists. */
  #hearsOn: Int32Array = NONE;
  /** By handle: the listener's zone for speech. Filled while the scene has interiors. */
  #zones: Int32Array = NONE;

  constructor(geometry: Geometry) {
    super(geometry.settings.cellSize);
    this.#geometry = geometry;
  }

  override add(item: Item): number {
    const handle = super.add(item);
    this.updateLayers(handle);
    this.#updateZone(handle, item);
    return handle;
  }

  override move(handle: number, point: Point): void {
    super.move(handle, point);
    this.#updateZone(handle, point);
  }

  override remove(handle: number): void {
    super.remove(handle);
    this.updateLayers(handle);
  }

  /** Call this when a listener's props have changed. */
  updateLayers(handle: number): void {
    const hearsOn = this.byHandle[handle]?.props.layers?.hearsOn;
    if (hearsOn) this.#layers ??= new LayerTable();
    if (!this.#layers) return;
    this.#hearsOn = withRoom(this.#hearsOn, this.byHandle.length);
    const before = this.#hearsOn[handle]!;
    this.#hearsOn[handle] = hearsOn ? this.#layers.intern(hearsOn) : DEFAULT_LAYERS_ID;
    this.#layers.release(before);
  }

  /** The caller must then `move` every listener, since the new interiors number their zones afresh. */
  setGeometry(geometry: Geometry): void {
    this.#geometry = geometry;
    this.setCellSize(geometry.settings.cellSize);
  }

  /** Returns how many hear the speech, and leaves their handles in `found`. */
  search(origin: SpeechOrigin): number {
    const { x, y, z, radius, height } = origin;
    // Only the system addresses a cell, and it is always heard.
    if (radius === WHOLE_CELL) return this.#searchCell(x, y, height);
    const { cells } = this;
    const { isSphere, interiors } = this.#geometry;
    let count: number;
    if (radius === WHOLE_LINE) count = this.#searchAll();
    else {
      count = isSphere ? cells.sphere(x, y, z, radius) : cells.cylinder(x, y, z, radius, height);
      this.found = cells.found;
    }
    if (count > 0 && !interiors.isEmpty && !origin.throughWalls)
      count = this.#keepZone(count, interiors.zonesAt(origin).speech);
    return count > 0 ? this.#keepLayers(count, origin.heardOn) : 0;
  }

  #updateZone(handle: number, point: Point): void {
    const { interiors } = this.#geometry;
    if (interiors.isEmpty) return;
    this.#zones = withRoom(this.#zones, handle + 1);
    this.#zones[handle] = interiors.zonesAt(point).speech;
  }

  #keepZone(count: number, zone: number): number {
    const { found } = this;
    const zones = this.#zones;
    let kept = 0;
    for (let i = 0; i < count; i++) {
      found[kept] = found[i]!;
      kept += +(zones[found[i]!] === zone);
    }
    return kept;
  }

  #keepLayers(count: number, heardOn: readonly string[] | undefined): number {
    const layers = this.#layers;
    if (!layers) return !heardOn || heardOn.includes(DEFAULT_LAYERS[0]!) ? count : 0;
    return layers.keepReceivers(heardOn ?? DEFAULT_LAYERS, this.found, count, this.#hearsOn);
  }

  #searchAll(): number {
    const { byHandle } = this;
    this.found = withRoom(this.found, byHandle.length);
    let count = 0;
    for (let handle = 0; handle < byHandle.length; handle++) if (byHandle[handle]) this.found[count++] = handle;
    return count;
  }

  #searchCell(cx: number, cy: number, cellSize: number): number {
    const { cells } = this;
    const near = cells.box((cx - 0.5) * cellSize, (cy - 0.5) * cellSize, cellSize, cellSize);
    this.found = cells.found.subarray(0, near).filter((handle) => {
      const { x, y } = this.byHandle[handle]!;
      return cellOf(x, cellSize) === cx && cellOf(y, cellSize) === cy;
    });
    return this.found.length;
  }
}
