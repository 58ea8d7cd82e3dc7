import type { SeenEntity, ViewEvent } from '@earshot/protocol';
import { EnterFlag, FACING_DEGREES, FACINGS, NO_FACING, Order, Reader, Tag } from '@earshot/protocol/binary';

type Move = NonNullable<ViewEvent['move']>[number];
type Fields = Omit<ViewEvent, 'type' | 'at'>;

/** What must be remembered of an entity. Coordinates are in hundredths, and `b` is the second axis of the ground. */
interface Slot {
  id: string;
  a: number;
  b: number;
  up: number;
  stepA: number;
  stepB: number;
  stepUp: number;
  yUp: boolean;
  facing: number;
  /** As JSON, since the game may change the object that it was given. */
  state: string;
}

const MAX_HUNDREDTHS = 1e11;

/** Turns one connection's binary frames into `view` events. docs/binary-views.md describes the format. */
export class ViewDecoder {
  /** By watcher. A player's view is under undefined. */
  readonly #views = new Map<string | undefined, Slot[]>();
  #at = 0;

  /** Throws if the frame is bad. The decoder is then of no further use. */
  decode(frame: Uint8Array): ViewEvent[] {
    const reader = new Reader(frame);
    const events: ViewEvent[] = [];
    let watcher: string | undefined;
    const add = (fields: Fields): void => {
      events.push({ type: 'view', ...(watcher !== undefined && { watcher }), at: this.#at, ...fields });
    };
    while (!reader.isDone) {
      const tag = reader.byte();
      if (tag >= Tag.later) this.#at += tag - Tag.later;
      else if (tag === Tag.time) this.#at = reader.uint();
      else if (tag === Tag.watcher) watcher = reader.text();
      else {
        const slots = this.#views.get(watcher) ?? [];
        if (tag === Tag.moves || tag === Tag.fewMoves) readMoves(reader, slots, tag === Tag.fewMoves, add);
        else add(readRecord(reader, slots, tag));
        if (slots.length > 0) this.#views.set(watcher, slots);
        else this.#views.delete(watcher);
      }
    }
    return events;
  }
}

function readRecord(reader: Reader, slots: Slot[], tag: number): Fields {
  if (tag === Tag.synced) return { synced: true };
  if (tag === Tag.enter) return { enter: [readEnter(reader, slots)] };
  if (tag < Tag.leave || tag > Tag.emit) throw new Error(`${tag} is not a tag`);
  const index = reader.uint();
  const slot = slotAt(slots, index);
  const { id } = slot;
  if (tag === Tag.leave) {
    slots[index] = slots.at(-1)!;
    slots.pop();
    return { leave: [id] };
  }
  const json = reader.text();
  if (tag === Tag.emit) {
    const { event, ...rest } = parseObject(json);
    if (typeof event !== 'string') throw new Error('an emit has no event');
    return { emit: [{ id, event, ...('data' in rest && { data: rest.data }) }] };
  }
  if (tag === Tag.state) {
    slot.state = json;
    return { change: [{ id, state: JSON.parse(json) }] };
  }
  const state = { ...parseObject(slot.state), ...parseObject(json) };
  for (let count = reader.uint(); count > 0; count--) delete state[reader.text()];
  slot.state = JSON.stringify(state);
  return { change: [{ id, state }] };
}

function readEnter(reader: Reader, slots: Slot[]): SeenEntity {
  const flags = reader.byte();
  if (flags > 127) throw new Error(`${flags} is not an enter's flags`);
  const id = flags & EnterFlag.uuid ? readUuid(reader) : reader.text();
  const kind = flags & EnterFlag.kind ? reader.text() : 'player';
  const name = flags & EnterFlag.name ? reader.text() : flags & EnterFlag.nameIsId ? id : undefined;
  const slot: Slot = { id, a: 0, b: 0, up: 0, stepA: 0, stepB: 0, stepUp: 0, yUp: false, facing: 0, state: 'null' };
  const yUp = (flags & EnterFlag.yUp) > 0;
  place(slot, yUp, reader.int(), reader.int(), reader.int(), flags & EnterFlag.facing ? reader.byte() : NO_FACING);
  const [, x, y, z, facing] = moveOf(slot);
  const entity: SeenEntity = { id, kind, ...(name !== undefined && { name }), pos: [x, y, z] };
  if (facing !== undefined) entity.facing = facing;
  if (flags & EnterFlag.state) {
    slot.state = reader.text();
    entity.state = JSON.parse(slot.state);
  }
  slots.push(slot);
  return entity;
}

function readMoves(reader: Reader, slots: Slot[], areFew: boolean, add: (fields: Fields) => void): void {
  const [moves, teleports]: [Move[], Move[]] = [[], []];
  const read = (slot: Slot): void => {
    (readMove(reader, slot) ? teleports : moves).push(moveOf(slot));
  };
  if (areFew) {
    for (let count = reader.uint(), index = -1; count > 0; count--) {
      index += reader.unsignedCode(Order.skip) + 1;
      read(slotAt(slots, index));
    }
  } else for (const slot of slots) if (reader.bit()) read(slot);
  if (teleports.length > 0) add({ teleport: true, move: teleports });
  if (moves.length > 0) add({ move: moves });
}

/** Returns whether it was a teleport. */
function readMove(reader: Reader, slot: Slot): boolean {
  const isLevel = reader.bit() === 0;
  const isStep = !isLevel && reader.bit() === 1;
  if (isStep && reader.bit() === 1) {
    const isTeleport = reader.bit() === 1;
    const coordinate = (): number => reader.signedCode(Order.place);
    place(slot, reader.bit() === 1, coordinate(), coordinate(), coordinate(), reader.bits(8));
    return isTeleport;
  }
  if (isStep) slot.stepA = slot.stepB = slot.stepUp = 0;
  slot.stepA += reader.signedCode(isStep ? Order.step : Order.adjust);
  slot.stepB += reader.signedCode(isStep ? Order.step : Order.adjust);
  if (!isLevel) {
    slot.stepUp += reader.signedCode(Order.up);
    const turn = reader.signedCode(Order.turn) % FACINGS;
    if (slot.facing !== NO_FACING) slot.facing = (slot.facing + turn + FACINGS) % FACINGS;
  }
  slot.a += slot.stepA;
  slot.b += slot.stepB;
  slot.up += slot.stepUp;
  return false;
}

function place(slot: Slot, yUp: boolean, x: number, y: number, z: number, facing: number): void {
  if (facing >= FACINGS && facing !== NO_FACING) throw new Error(`${facing} is not a facing`);
  slot.a = x;
  slot.b = yUp ? z : y;
  slot.up = yUp ? y : z;
  slot.stepA = slot.stepB = slot.stepUp = 0;
  slot.yUp = yUp;
  slot.facing = facing;
}

function moveOf({ id, a, b, up, yUp, facing }: Slot): Move {
  if (Math.max(Math.abs(a), Math.abs(b), Math.abs(up)) > MAX_HUNDREDTHS) throw new Error('a position is beyond ±1e9');
  const y = (yUp ? up : b) / 100;
  const z = (yUp ? b : up) / 100;
  return facing === NO_FACING ? [id, a / 100, y, z] : [id, a / 100, y, z, facing * FACING_DEGREES];
}

function readUuid(reader: Reader): string {
  const hex = Array.from(reader.bytes(16), (byte) => byte.toString(16).padStart(2, '0')).join('');
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function slotAt(slots: Slot[], index: number): Slot {
  const slot = slots[index];
  if (!slot) throw new Error(`slot ${index} is not among the ${slots.length} in view`);
  return slot;
}

function parseObject(json: string): Record<string, unknown> {
  if (json[0] !== '{') throw new Error('an object was expected');
  return JSON.parse(json);
}
