import { randomInt } from 'node:crypto';
import { withRoom } from '@earshot/aoi/with-room';
import type { ViewBatch } from '@earshot/store/scenes/view-batches';
import { type AreaUpdate, areaKey, viewArea } from './area-interest.ts';
import { seenOnOf } from './sight.ts';
import type { ViewEntity } from './view-entity.ts';

/** The flags of `ViewEntity.replicationDirty`. */
export const DIRTY = 1;
export const MOVED = 2;
export const PROPS_DIRTY = 4;

/** A snapshot is sent about this much at a time, so that Redis never holds much for one subscriber. */
const MAX_UPSERT_BYTES = 512 * 1024;
const UPSERT_OVERHEAD_BYTES = 150;
const [UNKNOWN, CURRENT, OUTDATED] = [0, 1, 2];

export type Changes = Omit<ViewBatch, 'scene' | 'line' | 'from'> & { moves: number[] };

/** The send state for one peer gateway in a line: the areas that it needs, and the entities that it has been sent. */
export class ReplicaSender {
  /** Changes each time the peer opens the line. */
  readonly epoch: string;
  lastSeenAt = 0;
  sentAt = 0;
  /** An update of the peer's areas was lost, so the peer must send them all again. */
  needsAreaResync = true;
  #areas = new Set<number>();
  #teams = new Set<string>();
  #side = 0;
  #version = -1;
  /** By slot. */
  #known = new Uint8Array(0);
  #sequence = randomInt(2 ** 40);
  #snapshotStart = true;
  /** The next batch must consider every entity, and not only those that changed. */
  #fullScan = true;
  #bytesLeft = 0;

  constructor(epoch: string) {
    this.epoch = epoch;
  }

  updateAreas({ version, all, side, areas, teams = [] }: AreaUpdate): void {
    this.needsAreaResync = !all && (this.needsAreaResync || version !== this.#version + 1);
    this.#version = version;
    // The update that changed the side was lost. Keep the old areas until the peer sends them all again.
    if (!all && side !== this.#side) return;
    this.#side = side;
    if (all) this.#areas = new Set();
    for (const area of areas) this.#areas.add(area);
    if (all) this.#teams = new Set();
    for (const team of teams) this.#teams.add(team);
    if (all || areas.length + teams.length > 0) this.#fullScan = true;
  }

  /** Starts a new snapshot, because the peer has missed a batch. */
  resync(): void {
    this.#known.fill(UNKNOWN);
    this.#snapshotStart = true;
    this.#fullScan = true;
  }

  /** The next batch, or undefined if there is nothing to send and no heartbeat is due. `all` is by slot. */
  nextBatch(changed: ViewEntity[], all: (ViewEntity | undefined)[], heartbeat: boolean): Changes | undefined {
    this.#known = withRoom(this.#known, all.length);
    const [snapshotStart, fullScan] = [this.#snapshotStart, this.#fullScan];
    const batch: Changes = {
      sequence: 0,
      snapshotStart,
      snapshotEnd: true,
      upserts: [],
      moves: [],
      emits: [],
      removals: [],
    };
    this.#bytesLeft = MAX_UPSERT_BYTES;
    for (const entity of fullScan ? all : changed) if (entity) this.#addToBatch(entity, batch);
    this.#snapshotStart = false;
    this.#fullScan = !batch.snapshotEnd;
    const size = batch.upserts.length + batch.moves.length + batch.emits.length + batch.removals.length;
    if (size === 0 && !snapshotStart && !heartbeat) return undefined;
    batch.sequence = ++this.#sequence;
    if (!this.needsAreaResync) batch.version = this.#version;
    return batch;
  }

  #needsAnywhere({ props: { alwaysSeen, teams } }: ViewEntity): boolean {
    return alwaysSeen || (teams?.some((team) => this.#teams.has(team)) ?? false);
  }

  #addToBatch(entity: ViewEntity, batch: Changes): void {
    const { slot, x, y, z, facing, replicationDirty } = entity;
    const known = this.#known;
    const positions = batch.moves.length + batch.upserts.length;
    const area = areaKey(viewArea(x, this.#side), viewArea(y, this.#side));
    if (entity.removed || entity.props.hidden || !(this.#areas.has(area) || this.#needsAnywhere(entity))) {
      if (known[slot] === UNKNOWN) return;
      known[slot] = UNKNOWN;
      batch.removals.push(slot);
    } else if (known[slot] === CURRENT && !(replicationDirty & PROPS_DIRTY)) {
      if (replicationDirty & MOVED) batch.moves.push(slot, x, y, z);
    } else if (this.#bytesLeft > 0) {
      const { id, kind, name, state, stateIsFreeText, server, generation, alwaysSeen, teams } = entity.props;
      const seenOn = seenOnOf(entity.props);
      known[slot] = CURRENT;
      batch.upserts.push([
        slot,
        { id, kind, name, state, stateIsFreeText, server, generation, seenOn, alwaysSeen, teams },
        x,
        y,
        z,
      ]);
      this.#bytesLeft -= UPSERT_OVERHEAD_BYTES + id.length + (state?.length ?? 0) + (seenOn?.join().length ?? 0);
    } else {
      batch.snapshotEnd = false;
      if (known[slot] === UNKNOWN) return;
      known[slot] = OUTDATED;
    }
    if (facing !== undefined && batch.moves.length + batch.upserts.length > positions) {
      batch.facings ??= [];
      batch.facings.push(slot, facing);
    }
    if (entity.replicationEmits) for (const emit of entity.replicationEmits) batch.emits.push([slot, emit]);
  }
}
