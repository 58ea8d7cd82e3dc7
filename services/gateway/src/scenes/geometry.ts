import { cellOf, cellsPerArea } from '@earshot/aoi';
import { COORDINATE_LIMIT, type Pos, quote, Refusal, reachOf, type SceneSettings } from '@earshot/protocol';
import type { Profile } from './views/entity.ts';

/** Areas are followed this much further out than anything carries, so that a walker finds them ready. */
const LOOK_AHEAD = 1.25;
/** An entity's view may reach across this many view areas, which bounds how many it follows. */
const LONGEST_SIGHT_IN_AREAS = 4;

/** x and y are the ground and z is up, whichever axis the game calls up. */
export interface Point {
  x: number;
  y: number;
  z: number;
}

export interface Range {
  radius: number;
  height: number;
}

/** What a scene's settings mean for positions. Every gateway derives the same cells and areas from them. */
export class Geometry {
  readonly settings: SceneSettings;
  /** The largest view radius that a game server may give. */
  readonly longestView: number;
  readonly #ranges = new Map<string, Range>();
  readonly #cellsPerArea: number;
  readonly #cellsAround: number;
  readonly #viewAreaSide: number;

  constructor(settings: SceneSettings) {
    this.settings = settings;
    for (const [name, range] of Object.entries(settings.ranges)) {
      const { radius, height = settings.height } = typeof range === 'number' ? { radius: range } : range;
      this.#ranges.set(name, { radius, height });
    }
    const reach = reachOf(settings);
    this.#cellsPerArea = cellsPerArea(settings.cellSize, reach);
    this.#cellsAround = Math.ceil((reach * LOOK_AHEAD) / settings.cellSize);
    const { cellSize, strategy, view, viewMargin } = settings;
    const sight = strategy === 'nine-cell' ? 2 * cellSize : view * (1 + viewMargin);
    this.#viewAreaSide = cellSize * cellsPerArea(cellSize, sight);
    const longest = Math.floor((LONGEST_SIGHT_IN_AREAS * this.#viewAreaSide) / (1 + viewMargin));
    this.longestView = strategy === 'everyone' || strategy === 'nine-cell' ? COORDINATE_LIMIT : longest;
  }

  range(name: string): Range {
    const range = this.#ranges.get(name);
    if (range) return range;
    throw new Refusal(
      'bad_request',
      `there is no range ${quote(name)} here; there is ${[...this.#ranges.keys()].slice(0, 20).join(', ')}`,
    );
  }

  point(pos: Pos): Point {
    const yUp = this.settings.up === 'y' && pos.length === 3;
    return { x: pos[0]!, y: yUp ? pos[2]! : pos[1]!, z: (yUp ? pos[1] : pos[2]) ?? 0 };
  }

  pos({ x, y, z }: Point): [number, number, number] {
    return this.settings.up === 'y' ? [x, z, y] : [x, y, z];
  }

  cell(coordinate: number): number {
    return cellOf(coordinate, this.settings.cellSize);
  }

  area(cell: number): number {
    return cellOf(cell, this.#cellsPerArea);
  }

  /** The lowest and the highest area, on one axis, that someone in this cell must follow. */
  firstArea(cell: number): number {
    return this.area(cell - this.#cellsAround);
  }

  lastArea(cell: number): number {
    return this.area(cell + this.#cellsAround);
  }

  viewOf({ view, server }: Profile): number {
    return Math.min(view ?? (server === undefined ? this.settings.view : 0), this.longestView);
  }

  /** How far around a watcher this gateway needs copies of other gateways' entities. */
  sightReach(profile: Profile): number {
    const { strategy, cellSize, viewMargin } = this.settings;
    return LOOK_AHEAD * (strategy === 'nine-cell' ? 2 * cellSize : this.viewOf(profile) * (1 + viewMargin));
  }

  /** Views have areas of their own, so that a long shout does not widen them. Under `everyone` there is just one. */
  viewArea(coordinate: number): number {
    return this.settings.strategy === 'everyone' ? 0 : Math.floor(coordinate / this.#viewAreaSide);
  }
}
