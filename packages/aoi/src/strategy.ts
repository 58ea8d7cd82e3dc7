import type { Entities } from './entities.ts';
import type { Settings } from './options.ts';
import type { IntList } from './storage/int-list.ts';

/** What a strategy works on. It reads the entities, and appends watcher and target pairs to `enter` and `leave`. */
export interface World {
  readonly settings: Settings;
  readonly entities: Entities;
  readonly enter: IntList;
  readonly leave: IntList;
}

export interface Strategy {
  /** Reports the net difference that the changed entities make. Not called when none changed. */
  tick(): void;
  /** These two write handles to `into` as of the last tick, for an entity that was there, and return how many. */
  watching(watcher: number, into: Int32Array): number;
  watchers(target: number, into: Int32Array): number;
}
