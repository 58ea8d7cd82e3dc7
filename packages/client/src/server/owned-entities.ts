import type { OpFields } from '@earshot/protocol';
import { encodeMoves, type Move } from '@earshot/protocol/binary-moves';
import { SERVER_FRAME_BYTES } from '@earshot/protocol/codes';
import type { Timer } from '../backoff.ts';
import { copyJson } from '../copy-json.ts';
import { EarshotError } from '../error.ts';
import { byteLength, pack } from '../frames.ts';
import { checkFacing, copyPosition, isCoordinate, type Position } from '../position.ts';
import type { Requests } from '../requests.ts';

export type EntitySpec = Omit<OpFields<'put'>['entities'][number], 'pos'> & { pos: Position };
export type { Move };

interface OwnedEntity {
  scene: string;
  line: number | undefined;
  entity: OpFields<'put'>['entities'][number];
  /** The latest move since the `put`, reused so that moving allocates nothing. */
  move: [id: string, x: number, y: number, z: number, facing?: number] | undefined;
  isDirty: boolean;
}

export interface RestoreListener {
  restored(ids: string[]): void;
  lost(id: string, error: EarshotError): void;
}

/** A game server's ops share one lane, so they take effect in the order of the calls. */
export const WORLD_LANE = 'world';
/** An id takes at most 770 bytes of JSON, so this many moves or ids always fit in a frame. */
const IDS_PER_OP = 1000;
/** Leaves room in a frame for a `put`'s other fields. */
const ENTITY_BYTES_PER_OP = SERVER_FRAME_BYTES - 1024;
const CONGESTION_CHECK_MS = 10;

/**
 * The entities and placed players that a game server owns. Sends their changes, and restores them after a reconnect.
 */
export class OwnedEntities {
  /** The entities that the gateway has acknowledged. */
  readonly #acked = new Map<string, OwnedEntity>();
  /** The entities that moves apply to. It differs from `#acked` while a `put` or `remove` is unanswered. */
  readonly #desired = new Map<string, OwnedEntity>();
  readonly #requests: Requests;
  readonly #isCongested: () => boolean;
  readonly #isBinary: () => boolean;
  #dirty: OwnedEntity[] = [];
  #isOpen = false;
  #recheck: Timer;

  constructor(requests: Requests, isCongested: () => boolean, isBinary: () => boolean = () => false) {
    this.#requests = requests;
    this.#isCongested = isCongested;
    this.#isBinary = isBinary;
  }

  has(id: string): boolean {
    return this.#desired.has(id);
  }

  async put(scene: string, line: number | undefined, entities: readonly EntitySpec[]): Promise<void> {
    const entries = entities.map((entity): OwnedEntity => {
      checkFacing(entity.facing);
      const copy = { ...copyJson(entity), pos: copyPosition(entity.pos) };
      return { scene, line, entity: copy, move: undefined, isDirty: false };
    });
    this.flushMovesOf(entities.map(({ id }) => id));
    for (const owned of entries) this.#desired.set(owned.entity.id, owned);
    await Promise.all(
      inBatches(entries).map((batch) => {
        const ok = (): void => {
          for (const owned of batch) {
            // Restoring after a reconnect must not take the player back from a later owner.
            if (owned.entity.takeover) owned.entity = { ...owned.entity, takeover: undefined };
            this.#acked.set(owned.entity.id, owned);
          }
        };
        const failed = (): void => {
          for (const owned of batch) this.#undo(owned.entity.id, owned);
        };
        return this.#requests.ask('put', putFields(batch), { retryMode: 'resend', lane: WORLD_LANE, ok, failed });
      }),
    );
  }

  async disown(op: 'remove' | 'release', ids: readonly string[], onRemoved: (id: string) => void): Promise<void> {
    this.flushMovesOf(ids);
    for (const id of ids) this.#desired.delete(id);
    await Promise.all(
      inChunks(ids).map((chunk) => {
        const ok = (): void => {
          for (const id of chunk) this.#acked.delete(id);
          chunk.forEach(onRemoved);
        };
        const failed = (): void => {
          for (const id of chunk) this.#undo(id, undefined);
        };
        return this.#requests.ask(op, { ids: chunk }, { retryMode: 'resend', lane: WORLD_LANE, ok, failed });
      }),
    );
  }

  /** For an id that the gateway has dropped. A `put` of it that is still unanswered stands. */
  forget(id: string): void {
    const acked = this.#acked.get(id);
    if (acked) acked.isDirty = false;
    this.#acked.delete(id);
    this.#undo(id, acked);
  }

  async setState(id: string, given: unknown): Promise<void> {
    const { state } = copyJson({ state: given });
    const ok = (): void => {
      const owned = this.#acked.get(id);
      if (owned) owned.entity.state = state;
    };
    this.flushMovesOf([id]);
    await this.#requests.ask('state', { id, state }, { retryMode: 'resend', lane: WORLD_LANE, ok });
  }

  move(id: string, x: number, y: number, z: number, facing?: number): void {
    const owned = this.#desired.get(id);
    if (!owned) throw new EarshotError('not_found', `${JSON.stringify(id)} has not been put`);
    if (!(isCoordinate(x) && isCoordinate(y) && isCoordinate(z))) throw badMove([x, y, z]);
    checkFacing(facing);
    const { move } = owned;
    if (!move) owned.move = [id, x, y, z];
    else if (move[1] === x && move[2] === y && move[3] === z && (facing ?? move[4]) === move[4]) return;
    else {
      move[1] = x;
      move[2] = y;
      move[3] = z;
    }
    if (facing !== undefined) owned.move![4] = facing;
    this.#markDirty(owned);
  }

  /** Queues the moves made so far, so that the op that follows cannot overtake them. */
  flushMoves(): void {
    this.#post(this.#dirty);
    this.#dirty = [];
  }

  /** Like `flushMoves`, but while the connection is congested it queues only the moves of these ids. */
  flushMovesOf(ids: readonly string[]): void {
    if (this.#isCongested()) this.#post(ids.flatMap((id) => this.#desired.get(id) ?? []));
    else this.flushMoves();
  }

  /** Puts every acknowledged entity again, at its latest position. Unanswered ops are resent after that. */
  restore(listener: RestoreListener): void {
    const places = new Map<string, OwnedEntity[]>();
    for (const owned of this.#acked.values()) {
      const place = `${owned.scene} ${owned.line}`;
      if (!places.get(place)?.push(owned)) places.set(place, [owned]);
    }
    this.#restoreNext([...places.values()].flatMap(inBatches), listener);
    for (const owned of this.#dirty) owned.isDirty = false;
    this.#dirty = [];
    this.#isOpen = true;
    for (const [id, owned] of this.#desired) {
      if (owned.move && this.#acked.get(id) !== owned) this.#markDirty(owned);
    }
  }

  pause(): void {
    this.#isOpen = false;
    clearTimeout(this.#recheck);
  }

  /**
   * Sends one batch at a time, last first, so that the request queue stays short. A refused `put` changes nothing, so
   * this splits the batch in half until it finds the entities that the gateway refuses.
   */
  #restoreNext(batches: OwnedEntity[][], listener: RestoreListener): void {
    const batch = batches.pop();
    if (!batch) return;
    // Queue the next batch before calling the listener, which may close the session.
    const ok = (): void => {
      this.#restoreNext(batches, listener);
      listener.restored(batch.map(({ entity }) => entity.id));
    };
    const failed = (error: EarshotError): void => {
      if (batch.length > 1) batches.push(batch.slice(0, batch.length >> 1), batch.slice(batch.length >> 1));
      this.#restoreNext(batches, listener);
      if (batch.length > 1) return;
      const { id } = batch[0]!.entity;
      this.#acked.delete(id);
      this.#undo(id, batch[0]);
      listener.lost(id, new EarshotError(error.code, `${JSON.stringify(id)} could not be put back: ${error.message}`));
    };
    this.#requests.send('put', putFields(batch), { retryMode: 'restore', lane: WORLD_LANE, ok, failed });
  }

  #post(entries: OwnedEntity[]): void {
    const moves: Move[] = [];
    for (const owned of entries) {
      if (owned.isDirty) moves.push(owned.move!);
      owned.isDirty = false;
    }
    for (const chunk of inChunks(moves))
      this.#requests.post(this.#isBinary() ? encodeMoves(chunk) : { op: 'moves', moves: chunk }, WORLD_LANE);
  }

  #undo(id: string, refused: OwnedEntity | undefined): void {
    if (this.#desired.get(id) !== refused) return;
    const acked = this.#acked.get(id);
    if (acked) this.#desired.set(id, acked);
    else this.#desired.delete(id);
  }

  #markDirty(owned: OwnedEntity): void {
    if (owned.isDirty) return;
    owned.isDirty = true;
    if (this.#dirty.push(owned) === 1) queueMicrotask(() => this.#flushWhenClear());
  }

  /** While the connection is congested, moves merge here instead of piling up in the socket. */
  #flushWhenClear(): void {
    clearTimeout(this.#recheck);
    if (!this.#isCongested()) this.flushMoves();
    else if (this.#isOpen) this.#recheck = setTimeout(() => this.#flushWhenClear(), CONGESTION_CHECK_MS);
  }
}

/** A move cannot leave its height out as a `put` can, because only the gateway knows which axis is up. */
function badMove(coordinates: unknown[]): EarshotError {
  const given = coordinates.filter((value) => value !== undefined).join(', ');
  return new EarshotError('bad_request', `a move needs x, y and z, height included, within ±1e9, not ${given}`);
}

function entityOf({ entity, move }: OwnedEntity): OwnedEntity['entity'] {
  if (!move) return entity;
  return { ...entity, pos: [move[1], move[2], move[3]], ...(move[4] !== undefined && { facing: move[4] }) };
}

function putFields(batch: OwnedEntity[]): OpFields<'put'> {
  return { scene: batch[0]!.scene, line: batch[0]!.line, entities: batch.map(entityOf) };
}

function inBatches(entries: OwnedEntity[]): OwnedEntity[][] {
  const sized = entries.map((owned) => ({ owned, bytes: byteLength(JSON.stringify(entityOf(owned))) }));
  return pack(sized, ENTITY_BYTES_PER_OP).map((batch) => batch.map(({ owned }) => owned));
}

function inChunks<Item>(items: readonly Item[]): Item[][] {
  const count = Math.ceil(items.length / IDS_PER_OP);
  return Array.from({ length: count }, (_, index) => items.slice(index * IDS_PER_OP, (index + 1) * IDS_PER_OP));
}
