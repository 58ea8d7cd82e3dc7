import { checkPosition, refuse } from './checks.ts';
import { EntityLayers } from './entity-layers.ts';
import type { Settings } from './options.ts';
import { IntList } from './storage/int-list.ts';
import { withRoom } from './storage/with-room.ts';
import {
  applyToTraits,
  areEqual,
  DEFAULT_TRAITS,
  type EntitySettings,
  isRestricted,
  maySee,
  type Traits,
} from './traits.ts';

export interface NewEntity extends EntitySettings {
  x: number;
  y: number;
  /** Up. 0 by default. */
  z?: number;
}

const NO_LIMIT = 2 ** 30 - 1;

/**
 * Every entity's state, now and as of the last tick, in arrays indexed by handle. Strategies only read it. Each method
 * checks all of its input before it changes anything.
 */
export class Entities {
  /** Every array has room for handles below this. */
  capacity = 0;
  /** x, y and z of each handle in turn. */
  positions: Float64Array = new Float64Array(0);
  lastPositions: Float64Array = new Float64Array(0);
  /** View, view depth and limit of each handle in turn. */
  views: Float64Array = new Float64Array(0);
  /** How far each entity moved in this tick. Recorded only when `speedMargin` is set. */
  steps: Float64Array = new Float64Array(0);
  /** Undefined where there is no entity. */
  readonly traits: (Traits | undefined)[] = [];
  readonly lastTraits: (Traits | undefined)[] = [];
  readonly live = new IntList();
  /** The handles that differ in any way from the last tick, each once. */
  readonly changed = new IntList();
  isChanged: Uint8Array = new Uint8Array(0);
  /** 1 where the traits differ from the last tick's, which includes added and removed entities. */
  traitsChanged: Uint8Array = new Uint8Array(0);
  anyTraitsChanged = false;
  /** The handles that moved in the last tick. */
  readonly moved = new IntList();
  hasMoved: Uint8Array = new Uint8Array(0);
  /** How many entities are hidden or see only some kinds. */
  restricted = 0;
  readonly layers = new EntityLayers();
  /** Set when a watcher is added or removed, or changes its view. `RadiusStats.update` clears it. */
  viewsChanged = false;
  private isTeleported: Uint8Array = new Uint8Array(0);
  private placeInLive: Int32Array = new Int32Array(0);
  /** Entities that are added with equal traits share one object, which stays in the CPU cache. */
  private newestTraits = DEFAULT_TRAITS;
  private readonly freed = new IntList();
  private readonly settings: Settings;

  constructor(settings: Settings) {
    this.settings = settings;
  }

  has(handle: number): boolean {
    return typeof handle === 'number' && this.traits[handle] !== undefined;
  }

  check(handle: number): void {
    if (!this.has(handle)) refuse('handle', 'that of an entity that was added and not removed', handle);
  }

  /** Whether traits let a watcher see a target. The target must exist now or have existed at the last tick. */
  maySee(watcher: number, target: number): boolean {
    const isPlain =
      (this.restricted | this.layers.inUse | this.traitsChanged[watcher]! | this.traitsChanged[target]!) === 0;
    return isPlain || maySee(this.layers.table, this.traits[watcher], this.traits[target]);
  }

  positionOf(handle: number): { x: number; y: number; z: number } {
    this.check(handle);
    const { positions } = this;
    return { x: positions[handle * 3]!, y: positions[handle * 3 + 1]!, z: positions[handle * 3 + 2]! };
  }

  add(entity: NewEntity): number {
    const { x, y, z = 0 } = entity;
    checkPosition(x, y, z);
    const traits = applyToTraits(DEFAULT_TRAITS, entity, this.layers.table);
    if (!areEqual(traits, this.newestTraits)) this.newestTraits = traits;
    const handle = this.freed.length > 0 ? this.freed.items[--this.freed.length]! : this.newHandle();
    this.placeInLive[handle] = this.live.length;
    this.live.push(handle);
    this.views.fill(0, handle * 3, handle * 3 + 2);
    this.views[handle * 3 + 2] = this.settings.limit || NO_LIMIT;
    this.apply(handle, this.newestTraits, entity);
    this.layers.release(traits);
    this.place(handle, x, y, z);
    return handle;
  }

  move(handle: number, x: number, y: number, z: number): void {
    this.check(handle);
    checkPosition(x, y, z);
    const { positions } = this;
    const at = handle * 3;
    if (positions[at] !== x || positions[at + 1] !== y || positions[at + 2] !== z) this.place(handle, x, y, z);
  }

  /** Stops this tick's movement from counting as speed. */
  markTeleported(handle: number): void {
    this.isTeleported[handle] = 1;
    this.markChanged(handle);
  }

  update(handle: number, change: EntitySettings): void {
    this.check(handle);
    const traits = applyToTraits(this.traits[handle]!, change, this.layers.table);
    this.apply(handle, traits, change);
    this.layers.release(traits);
  }

  remove(handle: number): void {
    this.check(handle);
    const { live, placeInLive } = this;
    const last = live.items[--live.length]!;
    live.items[placeInLive[handle]!] = last;
    placeInLive[last] = placeInLive[handle]!;
    this.apply(handle, undefined, { view: 0 });
  }

  /** Works out who moved, and how far. */
  beginTick(): void {
    const { moved, hasMoved, changed, positions, lastPositions, traitsChanged } = this;
    const timed = this.settings.speedMargin > 0;
    for (let i = 0; i < moved.length; i++) {
      const handle = moved.items[i]!;
      hasMoved[handle] = 0;
      if (!timed) continue;
      // Stopping is a change too, because the entity loses its speed margin.
      this.steps[handle] = 0;
      this.markChanged(handle);
    }
    moved.clear();
    const movers = moved.reserve(changed.length);
    let count = 0;
    for (let i = 0; i < changed.length; i++) {
      const handle = changed.items[i]!;
      if (traitsChanged[handle] === 1 && !(this.traits[handle] && this.lastTraits[handle])) continue;
      const dx = positions[handle * 3]! - lastPositions[handle * 3]!;
      const dy = positions[handle * 3 + 1]! - lastPositions[handle * 3 + 1]!;
      const dz = positions[handle * 3 + 2]! - lastPositions[handle * 3 + 2]!;
      if (dx === 0 && dy === 0 && dz === 0) continue;
      hasMoved[handle] = 1;
      movers[count++] = handle;
      if (timed && this.isTeleported[handle] === 0) this.steps[handle] = Math.sqrt(dx * dx + dy * dy + dz * dz);
    }
    moved.length = count;
  }

  /** Saves the current state as the last tick's, and frees the handles of removed entities. */
  endTick(): void {
    const { changed, positions, lastPositions, isChanged, traitsChanged, isTeleported } = this;
    if (changed.length * 16 > this.capacity) {
      lastPositions.set(positions);
      isChanged.fill(0);
      isTeleported.fill(0);
    } else {
      for (let i = 0; i < changed.length; i++) {
        const handle = changed.items[i]!;
        copyPoint(positions, handle, lastPositions, handle);
        isChanged[handle] = isTeleported[handle] = 0;
      }
    }
    for (let i = 0; this.anyTraitsChanged && i < changed.length; i++) {
      const handle = changed.items[i]!;
      if (traitsChanged[handle] === 0) continue;
      traitsChanged[handle] = 0;
      this.layers.transfer(this.lastTraits[handle], this.traits[handle]);
      this.lastTraits[handle] = this.traits[handle];
      if (this.traits[handle] === undefined) this.freed.push(handle);
    }
    changed.clear();
    this.anyTraitsChanged = false;
  }

  private place(handle: number, x: number, y: number, z: number): void {
    this.positions[handle * 3] = x;
    this.positions[handle * 3 + 1] = y;
    this.positions[handle * 3 + 2] = z;
    this.markChanged(handle);
  }

  private markChanged(handle: number): void {
    if (this.isChanged[handle] === 1) return;
    this.isChanged[handle] = 1;
    this.changed.push(handle);
  }

  private apply(handle: number, traits: Traits | undefined, change: EntitySettings): void {
    const { views } = this;
    const at = handle * 3;
    const view = change.view ?? views[at]!;
    const given = change.viewDepth ?? change.view ?? views[at + 1]!;
    const depth = this.settings.shape === 'box' ? given : view;
    if (view !== views[at] || depth !== views[at + 1] || change.limit !== undefined) this.viewsChanged = true;
    views[at] = view;
    views[at + 1] = depth;
    if (change.limit !== undefined) views[at + 2] = Math.min(change.limit || NO_LIMIT, NO_LIMIT);
    if (traits !== this.traits[handle]) {
      this.restricted += +isRestricted(traits) - +isRestricted(this.traits[handle]);
      this.layers.set(handle, this.traits[handle], traits);
      this.traits[handle] = traits;
      this.traitsChanged[handle] = 1;
      this.anyTraitsChanged = true;
    }
    this.markChanged(handle);
  }

  private newHandle(): number {
    if (this.traits.length === this.capacity) this.grow(Math.max(4, this.capacity * 2));
    this.lastTraits.push(undefined);
    return this.traits.push(undefined) - 1;
  }

  private grow(capacity: number): void {
    this.capacity = capacity;
    this.positions = withRoom(this.positions, capacity * 3);
    this.lastPositions = withRoom(this.lastPositions, capacity * 3);
    this.views = withRoom(this.views, capacity * 3);
    if (this.settings.speedMargin > 0) this.steps = withRoom(this.steps, capacity);
    this.isChanged = withRoom(this.isChanged, capacity);
    this.traitsChanged = withRoom(this.traitsChanged, capacity);
    this.isTeleported = withRoom(this.isTeleported, capacity);
    this.hasMoved = withRoom(this.hasMoved, capacity);
    this.placeInLive = withRoom(this.placeInLive, capacity);
  }
}

/** Copies one point between arrays that hold x, y and z of each point in turn. */
export function copyPoint(source: Float64Array, from: number, destination: Float64Array, to: number): void {
  destination[to * 3] = source[from * 3]!;
  destination[to * 3 + 1] = source[from * 3 + 1]!;
  destination[to * 3 + 2] = source[from * 3 + 2]!;
}
