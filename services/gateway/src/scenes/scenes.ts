import { cellChannel, grantsScene, type Place, quote, Refusal, type Settings, sceneName } from '@earshot/protocol';
import { readSpeech, type Store } from '@earshot/store';
import type { Logger } from 'pino';
import type { Handlers, OpOf } from '../dispatch.ts';
import type { Flusher } from '../flusher.ts';
import type { Lease } from '../lease.ts';
import type { Meters } from '../meters.ts';
import type { Overheard } from '../overheard.ts';
import type { Player } from '../player.ts';
import type { Policy } from '../policy.ts';
import type { PlayerListener } from '../sessions.ts';
import { Areas } from './areas.ts';
import { Geometry, type Point } from './geometry.ts';
import { holdAreas, Line } from './line.ts';
import { type Spot, spotOf } from './spot.ts';

export interface SceneParts {
  settings: Settings;
  store: Store;
  logger: Logger;
  meters: Meters;
  flusher: Flusher;
  policy: Policy;
  overheard: Overheard;
  lease: Lease;
  players: ReadonlyMap<string, Player>;
}

/** Who stands where. A line exists on this gateway only while one of its players is in it. */
export class Scenes implements PlayerListener {
  readonly #parts: SceneParts;
  readonly #areas: Areas;
  readonly #geometries = new Map<string, Geometry>();
  readonly #lines = new Map<string, Line>();

  constructor(parts: SceneParts) {
    const { store, flusher, settings } = parts;
    this.#parts = parts;
    this.#areas = new Areas(store, flusher, (area, payload) => {
      const line = this.#lines.get(lineKey(area.scene, area.line));
      if (line) readSpeech(payload, store.ids.boot, line.hear);
    });
    for (const [name, scene] of Object.entries(settings.scenes)) this.#geometries.set(name, new Geometry(scene));
  }

  readonly handlers: Handlers = {
    enter: (player, op) => this.#enter(player, op),
    move: (player, op) => this.#move(player, op),
    exit: (player) => this.#exit(player),
  };

  async start(): Promise<void> {}

  async close(): Promise<void> {
    this.#areas.close();
  }

  tokenRefreshed(player: Player): void {
    if (!player.spot || grantsScene(player.grants, player.spot.line.scene)) return;
    this.#exit(player);
    player.outbox.send({ type: 'released', inScene: false });
  }

  ended(player: Player): void {
    this.#exit(player);
  }

  /** Subscribes first and moves the player second, so that a failure leaves them where they were. */
  async #enter(player: Player, { scene, pos, line: number = 1 }: OpOf<'enter'>): Promise<Place> {
    if (!grantsScene(player.grants, scene))
      throw new Refusal('forbidden', `your token does not grant the scene ${quote(scene)}`);
    const geometry = this.#geometries.get(sceneName(scene));
    if (!geometry) throw new Refusal('not_found', `there is no scene ${quote(sceneName(scene))}`);
    const point = geometry.point(pos);
    const held = holdAreas(this.#areas, { scene, number, geometry }, geometry.cell(point.x), geometry.cell(point.y));
    try {
      await this.#areas.ready(held);
      return placeOf(this.#put(player, scene, number, geometry, point));
    } finally {
      for (const area of held) this.#areas.release(area);
    }
  }

  #put(player: Player, scene: string, number: number, geometry: Geometry, point: Point): Spot {
    this.#exit(player);
    const { overheard, meters } = this.#parts;
    const key = lineKey(scene, number);
    const line = this.#lines.get(key) ?? new Line(scene, number, geometry, { areas: this.#areas, overheard, meters });
    this.#lines.set(key, line);
    player.spot = line.add(player, point);
    return player.spot;
  }

  /** A move holds even while Redis is away. Only its answer waits for new subscriptions. */
  #move(player: Player, { pos, ref }: OpOf<'move'>): Place | Promise<Place> | undefined {
    const spot = spotOf(player);
    spot.line.move(spot, spot.line.geometry.point(pos));
    if (ref === undefined) return undefined;
    const place = (): Place => placeOf(spot);
    return this.#areas.ready(spot.areas)?.then(place, place) ?? place();
  }

  #exit(player: Player): void {
    const { spot } = player;
    if (!spot) return;
    player.spot = undefined;
    spot.line.remove(spot);
    if (spot.line.size === 0) this.#lines.delete(lineKey(spot.line.scene, spot.line.number));
  }
}

function lineKey(scene: string, number: number): string {
  return `${scene}:${number}`;
}

function placeOf({ line: { scene, number: line }, cx, cy }: Spot): Place {
  return { line, cell: [cx, cy], channel: cellChannel({ scene, line, cx, cy }) };
}
