import { withRoom } from './int-list.ts';

const LAST_VERSION = 2 ** 30 - 1;

/** A set of handles that empties in constant time: a handle is in it while its mark equals the current version. */
export class Stamps {
  marks: Int32Array = new Int32Array(0);
  version = 0;

  /** Empties the set, makes room for handles below `capacity`, and returns the version to mark with. */
  renew(capacity: number): number {
    if (capacity > this.marks.length) this.marks = withRoom(this.marks, capacity);
    if (this.version === LAST_VERSION) {
      this.marks.fill(0);
      this.version = 0;
    }
    return ++this.version;
  }

  /** Marks the first `count` handles, keeps in place those that were not marked yet, and returns how many. */
  keepNew(handles: Int32Array, count: number): number {
    const { marks, version } = this;
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const handle = handles[i]!;
      handles[kept] = handle;
      kept += +(marks[handle] !== version);
      marks[handle] = version;
    }
    return kept;
  }
}
