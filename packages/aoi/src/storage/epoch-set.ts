import { withRoom } from './with-room.ts';

const LAST_EPOCH = 2 ** 30 - 1;

/** A set of handles that clears in constant time: it holds a handle while that handle's stamp equals `epoch`. */
export class EpochSet {
  stamps: Int32Array = new Int32Array(0);
  epoch = 0;

  /** Empties the set, makes room for handles below `capacity`, and returns the new epoch. */
  reset(capacity: number): number {
    if (capacity > this.stamps.length) this.stamps = withRoom(this.stamps, capacity);
    if (this.epoch === LAST_EPOCH) {
      this.stamps.fill(0);
      this.epoch = 0;
    }
    return ++this.epoch;
  }

  /** Adds the first `count` handles to the set. Keeps in `handles` only those that were new, and returns how many. */
  addAndKeepNew(handles: Int32Array, count: number): number {
    const { stamps, epoch } = this;
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const handle = handles[i]!;
      handles[kept] = handle;
      kept += +(stamps[handle] !== epoch);
      stamps[handle] = epoch;
    }
    return kept;
  }
}
