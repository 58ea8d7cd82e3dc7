import { DEFAULT_CELL_SIZE } from '../options.ts';
import type { World } from '../strategy.ts';
import type { Doubts } from '../views/doubts.ts';
import type { Finder } from '../views/finder.ts';
import type { Probe } from '../views/probe.ts';
import type { Reaches } from '../views/reaches.ts';
import { GridLevel } from './grid-level.ts';

const SMALLEST_CELL = 1e-9;
/** Extra levels have cells 4, 16, … times smaller or larger than the main one, up to this many steps. */
const MOST_STEPS = 6;
/** Sorting an entity into a level costs about as much as testing this many candidates. */
const BUILD_EFFORT = 8;
const IDLE_TICKS_BEFORE_DROPPING = 64;

/** Another cell size, and what the lack of it has cost in this tick. */
interface ExtraLevel {
  level: GridLevel | undefined;
  builtAt: number;
  waste: number;
}

/**
 * Cells find candidates and exact distance decides. The grid is sorted afresh each tick, with cells that suit the
 * typical view. Searches far smaller or larger than that, such as full views in a crowd, get a grid of their own as
 * soon as they have wasted as much work as sorting one takes.
 */
export class Grid implements Finder {
  private readonly main = new GridLevel();
  private readonly extras: (ExtraLevel | undefined)[] = [];
  private cellSize = Number.NaN;
  private ticks = 0;
  private readonly world: World;
  private readonly reaches: Reaches;

  constructor(world: World, reaches: Reaches) {
    this.world = world;
    this.reaches = reaches;
  }

  update(doubts: Doubts | undefined): void {
    this.cellSize = Math.max(
      SMALLEST_CELL,
      this.world.settings.cellSize ?? (this.reaches.typical || DEFAULT_CELL_SIZE),
    );
    this.build(this.main, 0);
    this.ticks++;
    for (let i = 0; i < this.extras.length; i++) {
      const extra = this.extras[i];
      if (extra === undefined) continue;
      extra.waste = 0;
      if (this.ticks - extra.builtAt > IDLE_TICKS_BEFORE_DROPPING) extra.level = undefined;
    }
    doubts?.searchAroundChanges(this);
  }

  find(probe: Probe, found: Int32Array): number {
    const suitsMain = probe.along * 2 >= this.cellSize && probe.along <= this.cellSize * 2;
    return suitsMain ? this.main.find(probe, found) : this.findAtOwnScale(probe, found);
  }

  /** Neighbours in turn read the same memory. */
  order(): Int32Array {
    return this.main.sorted.handles;
  }

  private findAtOwnScale(probe: Probe, found: Int32Array): number {
    const size = Math.max(probe.along, probe.across / 4);
    const steps = Math.max(-MOST_STEPS, Math.min(MOST_STEPS, Math.round(Math.log2(size / this.cellSize) / 2))) | 0;
    if (steps === 0) return this.main.find(probe, found);
    this.extras[steps + MOST_STEPS] ??= { level: undefined, builtAt: 0, waste: 0 };
    const extra = this.extras[steps + MOST_STEPS]!;
    if (extra.builtAt === this.ticks) return extra.level!.find(probe, found);

    const count = this.main.find(probe, found);
    // Even cells of the right size yield about two candidates for each one found.
    extra.waste += Math.max(0, this.main.effort - count * 2);
    if (extra.waste > this.world.entities.live.length * BUILD_EFFORT) {
      extra.level ??= new GridLevel();
      extra.builtAt = this.ticks;
      this.build(extra.level, steps);
    }
    return count;
  }

  private build(level: GridLevel, steps: number): void {
    level.setCellSize(this.cellSize * 4 ** steps, this.world.settings.shape === 'sphere');
    level.build(this.world.entities);
  }
}
