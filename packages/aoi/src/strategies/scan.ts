import type { Entities } from '../entities.ts';
import type { Doubts } from '../views/doubts.ts';
import type { Finder } from '../views/finder.ts';
import { PackedPoints } from '../views/packed-points.ts';
import type { Probe } from '../views/probe.ts';

/** Compares every pair, in every tick in which anything changed. */
export class Scan implements Finder {
  private readonly all = new PackedPoints();
  private readonly entities: Entities;

  constructor(entities: Entities) {
    this.entities = entities;
  }

  update(doubts: Doubts | undefined): void {
    const { live, positions } = this.entities;
    this.all.resize(live.length);
    for (let i = 0; i < live.length; i++) this.all.put(i, positions, live.items[i]!);
    doubts?.doubtViews(live);
  }

  find(probe: Probe, found: Int32Array): number {
    return this.all.collect(probe, 0, this.all.length, found, 0);
  }

  order(): Int32Array {
    return this.all.handles;
  }
}
