import type { SceneSettings } from '@earshot/protocol';
import type { EntitySnapshot } from './entity-snapshot.ts';

/** Unused bytes are saved for this long, or for one tick if that is longer. */
const SAVED_MS = 250;
/** The header of a WebSocket frame. */
const FRAME_OVERHEAD_BYTES = 4;
/** This share of `view` is added to each distance, so that an entity at distance 0 has a finite urgency. */
const DISTANCE_OFFSET_SHARE = 0.1;

/** A token bucket for one watcher's `viewBytesPerSecond`. It may go negative, and nothing is sent until it refills. */
export class ViewBudget {
  #bytes = Infinity;
  #refilledAt = 0;
  /** The tick since which each newcomer has waited to enter. */
  #waiting = new Map<EntitySnapshot, number>();

  /** Returns the bytes that this tick may send. */
  refill({ viewBytesPerSecond, tickRate }: SceneSettings, now: number): number {
    const perMs = viewBytesPerSecond / 1000;
    const most = perMs * Math.max(SAVED_MS, 1000 / tickRate);
    this.#bytes = Math.min(most, this.#bytes + perMs * Math.max(0, now - this.#refilledAt));
    this.#refilledAt = now;
    return this.#bytes;
  }

  spend(bytes: number): void {
    if (bytes > 0) this.#bytes -= bytes + FRAME_OVERHEAD_BYTES;
  }

  /** Notes who is waiting to enter, and returns the tick since which each has. */
  waitingSince(newcomers: EntitySnapshot[], tick: number): ReadonlyMap<EntitySnapshot, number> {
    this.#waiting = new Map(newcomers.map((snapshot) => [snapshot, this.#waiting.get(snapshot) ?? tick - 1]));
    return this.#waiting;
  }
}

/** Higher goes first. It grows with the wait without limit, so nobody starves. Beyond `view`, all count as equally far. */
export function urgency(waitedTicks: number, distance: number, { view }: SceneSettings): number {
  return waitedTicks / (Math.min(distance, view) + DISTANCE_OFFSET_SHARE * view);
}

export function mostUrgentFirst<Item>(items: Item[], urgencyOf: (item: Item) => number): Item[] {
  return items
    .map((item) => ({ item, urgency: urgencyOf(item) }))
    .sort((a, b) => b.urgency - a.urgency)
    .map(({ item }) => item);
}
