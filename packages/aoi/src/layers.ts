import { refuse } from './checks.ts';
import { withRoom } from './storage/with-room.ts';

export const MAX_LAYERS = 16;
export const DEFAULT_LAYERS: readonly string[] = Object.freeze(['main']);
/** The id of `DEFAULT_LAYERS` in every `LayerTable`. It needs no `intern` or `release`. */
export const DEFAULT_LAYERS_ID = 0;
const WILDCARD = '*';

/** Whether one who sees or hears on the layers `receiver` perceives one who is seen or heard on `source`. */
export function layersMatch(source: readonly string[], receiver: readonly string[]): boolean {
  return source.length > 0 && receiver.some((name) => name === WILDCARD || source.includes(name));
}

export function checkLayers(name: string, layers: readonly string[]): void {
  const isList = Array.isArray(layers) && layers.length <= MAX_LAYERS;
  if (isList && Array.from(layers).every((layer) => typeof layer === 'string')) return;
  refuse(name, `an array of up to ${MAX_LAYERS} strings`, layers);
}

/** Gives each key in use a small integer, and reuses that integer once the key's last user has released it. */
class Ids {
  readonly keys: string[] = [];
  readonly byKey = new Map<string, number>();
  readonly users: number[] = [];
  private readonly freed: number[] = [];

  acquire(key: string): number {
    let id = this.byKey.get(key);
    if (id === undefined) {
      id = this.freed.pop() ?? this.keys.length;
      this.byKey.set(key, id);
      this.keys[id] = key;
      this.users[id] = 0;
    }
    this.users[id]!++;
    return id;
  }

  /** Returns whether that was the last user. */
  release(id: number): boolean {
    if (--this.users[id]! > 0) return false;
    this.byKey.delete(this.keys[id]!);
    this.freed.push(id);
    return true;
  }
}

/** A name that is in this many lists gets a bit of its own in their masks, while bits last. */
const POPULAR = 16;
const NAME_BITS = 30;
/** Set for a source with any name, and for a receiver with the wildcard. */
const ANY_NAME = 1 << NAME_BITS;
/** Stamping this many lists takes about as long as comparing the names of two. */
const STAMPS_PER_COMPARISON = 8;
const [AS_SOURCE, AS_RECEIVER] = [0, 1];

/**
 * Interns lists of layers, so that a loop can match them as small integers. Memory follows the lists in use. A popular
 * name, such as a faction's, is matched by its bit. For any other, such as a party's, the table keeps the few lists that hold it.
 */
export class LayerTable {
  private readonly names = new Ids();
  private readonly lists = new Ids();
  /** The ids of each list's names, in ascending order. */
  private readonly members: number[][] = [];
  /** By name: its bit, or else 0 and the lists that hold it. */
  private readonly bits: number[] = [];
  private readonly holders: number[][] = [];
  private freeBits = ANY_NAME - 1;
  /** Each list's mask as a source and as a receiver, in turn. */
  private masks: Int32Array = new Int32Array(0);
  /** By list. Equals `stamp` if it shares a name that has no bit with the list that `keep` was given. */
  private stamps: Int32Array = new Int32Array(0);
  private stamp = 0;

  constructor() {
    this.intern(DEFAULT_LAYERS);
  }

  /** How many distinct lists are in use, the default included. */
  get size(): number {
    return this.lists.byKey.size;
  }

  /** The id of a list, whatever its order and repeats. It is valid until each `intern` and `retain` has had a `release`. */
  intern(layers: readonly string[]): number {
    const names = [...new Set(layers)].sort();
    const id = this.lists.acquire(JSON.stringify(names));
    if (this.lists.users[id]! > 1) return id;
    this.members[id] = names.map((name) => this.names.acquire(name)).sort(ascending);
    this.stamps = withRoom(this.stamps, id + 1);
    this.masks = withRoom(this.masks, id * 2 + 2);
    this.masks[id * 2 + AS_SOURCE] = names.length > 0 ? ANY_NAME : 0;
    this.masks[id * 2 + AS_RECEIVER] = names.includes(WILDCARD) ? ANY_NAME : 0;
    for (const name of this.members[id]) this.addHolder(name, id);
    return id;
  }

  /** Adds a user to a list, and returns the same id. */
  retain(id: number): number {
    if (id !== DEFAULT_LAYERS_ID) this.lists.users[id]!++;
    return id;
  }

  release(id: number): void {
    if (id === DEFAULT_LAYERS_ID || !this.lists.release(id)) return;
    for (const name of this.members[id]!) {
      const holders = this.holders[name]!;
      if (holders.length > 0) holders.splice(holders.indexOf(id), 1);
      if (!this.names.release(name)) continue;
      this.freeBits |= this.bits[name]!;
      this.bits[name] = 0;
    }
  }

  /** A list's names, sorted. */
  namesOf(id: number): string[] {
    return this.members[id]!.map((name) => this.names.keys[name]!).sort();
  }

  /** `layersMatch` for two ids. */
  match(source: number, receiver: number): boolean {
    const common = this.masks[source * 2 + AS_SOURCE]! & this.masks[receiver * 2 + AS_RECEIVER]!;
    return common !== 0 || intersect(this.members[source]!, this.members[receiver]!);
  }

  /** Keeps those of the first `count` handles that the receiver perceives, and returns how many. `listOf` is by handle. */
  keepSources(receiver: number, handles: Int32Array, count: number, listOf: Int32Array): number {
    const mask = this.masks[receiver * 2 + AS_RECEIVER]!;
    return this.keep(this.members[receiver]!, mask, AS_SOURCE, handles, count, listOf);
  }

  /** Like `keepSources`, for those that perceive a source. Its names need not be interned. */
  keepReceivers(source: readonly string[], handles: Int32Array, count: number, listOf: Int32Array): number {
    const names: number[] = [];
    let mask = source.length > 0 ? ANY_NAME : 0;
    for (const key of source) {
      const name = this.names.byKey.get(key);
      if (name === undefined) continue;
      names.push(name);
      mask |= this.bits[name]!;
    }
    return this.keep(names, mask, AS_RECEIVER, handles, count, listOf);
  }

  private keep(
    names: number[],
    mask: number,
    role: number,
    handles: Int32Array,
    count: number,
    listOf: Int32Array,
  ): number {
    const sorted = this.stampHolders(names, count * STAMPS_PER_COMPARISON) ? undefined : [...names].sort(ascending);
    const { masks, stamps, stamp, members } = this;
    let kept = 0;
    // The CPU cannot predict whether a handle is kept, so the usual path has no branch on it.
    for (let i = 0; i < count; i++) {
      const handle = handles[i]!;
      const list = listOf[handle]!;
      handles[kept] = handle;
      const sharesRareName = sorted === undefined ? +(stamps[list] === stamp) : +intersect(sorted, members[list]!);
      kept += +((masks[list * 2 + role]! & mask) !== 0) | sharesRareName;
    }
    return kept;
  }

  /** Returns false, and gives up, if more than `budget` lists hold the names. */
  private stampHolders(names: number[], budget: number): boolean {
    const { stamps } = this;
    if (++this.stamp === ANY_NAME) {
      stamps.fill(0);
      this.stamp = 1;
    }
    const { stamp } = this;
    let left = budget;
    for (let i = 0; i < names.length; i++) {
      const holders = this.holders[names[i]!]!;
      left -= holders.length;
      if (left < 0) return false;
      for (let k = 0; k < holders.length; k++) stamps[holders[k]!] = stamp;
    }
    return true;
  }

  private addHolder(name: number, list: number): void {
    this.bits[name] ??= 0;
    this.holders[name] ??= [];
    const holders = this.holders[name];
    holders.push(list);
    if (this.bits[name] === 0 && holders.length >= POPULAR) {
      this.bits[name] = this.freeBits & -this.freeBits;
      this.freeBits ^= this.bits[name];
    }
    const bit = this.bits[name];
    if (bit === 0) return;
    for (const holder of holders.splice(0)) {
      this.masks[holder * 2 + AS_SOURCE]! |= bit;
      this.masks[holder * 2 + AS_RECEIVER]! |= bit;
    }
  }
}

function ascending(a: number, b: number): number {
  return a - b;
}

/** Whether two ascending lists have a number in common. */
function intersect(a: number[], b: number[]): boolean {
  for (let i = 0, k = 0; i < a.length && k < b.length; ) {
    if (a[i] === b[k]) return true;
    if (a[i]! < b[k]!) i++;
    else k++;
  }
  return false;
}
