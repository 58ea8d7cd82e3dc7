import type { Doubts } from './doubts.ts';
import type { Probe } from './probe.ts';

/** The part in which the four exact strategies differ: how they find who is near. */
export interface Finder {
  /**
   * Catches up with the changed entities. `doubts` is given when few changed, and must then hear of every watcher
   * whose view one of them may have entered, left or moved in.
   */
  update(doubts: Doubts | undefined): void;
  /**
   * Writes to `found` the entities that the probe contains and does not know, and returns how many. It may repeat one,
   * but writes no more than there are entities. The probe lies within the watcher's view, unless the finder itself
   * asked `doubts` to search.
   */
  find(probe: Probe, found: Int32Array, watcher: number): number;
  /** Every entity, in the order in which refreshing views is fastest. */
  order(): Int32Array;
}
