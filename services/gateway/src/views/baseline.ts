import type { Outbox } from '../transport/outbox.ts';
import type { EntitySnapshot } from './entity-snapshot.ts';

/** What one view's client has been sent on one connection. An index in its lists is a slot of the binary format. */
export class Baseline {
  readonly outbox: Outbox;
  /** The id of a game server's watcher. Undefined for a player. */
  readonly watcher: string | undefined;
  readonly snapshots: EntitySnapshot[] = [];
  /** The last tick of each snapshot that the client has been sent. */
  readonly sentTicks: number[] = [];
  /** The position that the client has and, if it is binary, the one before, as `Motion` numbers them. */
  readonly known: number[] = [];
  readonly previous: number[] = [];
  /** The last tick time that a binary client was sent. */
  sentAt = 0;

  constructor(outbox: Outbox, watcher: string | undefined) {
    this.outbox = outbox;
    this.watcher = watcher;
  }

  /** Returns the slot. */
  add(snapshot: EntitySnapshot, tick: number): number {
    this.sentTicks.push(tick);
    this.known.push(snapshot.motion.latest);
    this.previous.push(snapshot.motion.latest);
    return this.snapshots.push(snapshot) - 1;
  }

  /** The last snapshot takes the slot. */
  remove(slot: number): void {
    for (const list of [this.snapshots, this.sentTicks, this.known, this.previous] as unknown[][]) {
      list[slot] = list.at(-1);
      list.pop();
    }
  }
}
