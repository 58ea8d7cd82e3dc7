import { LayerTable } from './layers.ts';
import { withRoom } from './storage/with-room.ts';
import { isLayered, type Traits } from './traits.ts';

/** Each entity's zone and layers, copied from its traits into typed arrays for the loop over a view's candidates. */
export class EntityLayers {
  readonly table = new LayerTable();
  /** How many entities have a zone or layers other than the default. */
  inUse = 0;
  /** Both by handle. */
  private zones: Int32Array = new Int32Array(0);
  private seenOn: Int32Array = new Int32Array(0);

  /** Follows a change in an entity's present traits. */
  set(handle: number, old: Traits | undefined, traits: Traits | undefined): void {
    this.inUse += +isLayered(traits) - +isLayered(old);
    this.transfer(old, traits);
    if (traits === undefined) return;
    this.zones = withRoom(this.zones, handle + 1);
    this.seenOn = withRoom(this.seenOn, handle + 1);
    this.zones[handle] = traits.zone;
    this.seenOn[handle] = traits.seenOn;
  }

  /** Keeps the lists of `traits` in the table, in place of those of `old`. */
  transfer(old: Traits | undefined, traits: Traits | undefined): void {
    const { table } = this;
    if (traits !== undefined) {
      table.retain(traits.seenOn);
      table.retain(traits.seesOn);
    }
    if (old !== undefined) this.release(old);
  }

  release({ seenOn, seesOn }: Traits): void {
    this.table.release(seenOn);
    this.table.release(seesOn);
  }

  /** Keeps those of the first `count` targets that the watcher's zone and layers let it see. Returns how many. */
  keepVisible({ zone, seesOn }: Traits, targets: Int32Array, count: number): number {
    const { zones } = this;
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const target = targets[i]!;
      targets[kept] = target;
      kept += +(zones[target] === zone);
    }
    return this.table.keepSources(seesOn, targets, kept, this.seenOn);
  }
}
