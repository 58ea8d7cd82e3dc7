import { FACINGS, NO_FACING, Order } from '@earshot/protocol/binary';
import { type BitSink, toHundredths, writeSignedCode } from '@earshot/protocol/binary-writer';
import type { Point } from '../scenes/geometry.ts';

/** A watcher that has missed this many moves gets a whole position. A power of two. */
const TRAIL_MOVES = 16;
/** An entry of the trail is x, y, z and a facing. */
const TRAIL_FIELDS = 4;
/** A double holds a code of this many bits exactly. */
const MAX_CACHED_BITS = 52;
/** About what a whole position takes. */
const PLACE_BITS = 72;

/** A bit string, held as a number. */
class Code implements BitSink {
  value = 0;
  length = 0;

  bits(value: number, count: number): void {
    this.value = this.value * (count < 31 ? 1 << count : 2 ** count) + value;
    this.length += count;
  }
}

/**
 * An entity's published positions in hundredths, and their encoding as binary moves. Steps are differences between
 * rounded positions, so a client that adds them up never drifts. Positions are numbered, and a client is described by
 * two of them: the one that it has, and the one that it had before, which is the same after an enter or a place.
 */
export class Motion {
  /** The number of the latest position. */
  latest = 0;
  /** The last position that was reached by a teleport. */
  teleported = 0;
  x = 0;
  y = 0;
  z = 0;
  facing: number = NO_FACING;
  yUp = false;
  /** The last position that no step can express. */
  #placed = 0;
  /** The move that was last encoded, and for which client. Consecutive watchers nearly always need the same one. */
  #cachedKnown = -1;
  #cachedPrevious = -1;
  #cached = 0;
  #cachedLength = 0;
  /** The last positions, in a ring. Kept only once a binary client has seen the entity. */
  #trail: Float64Array | undefined = undefined;

  advance(to: Point, facing: number, yUp: boolean, isTeleport: boolean): void {
    this.latest++;
    if (isTeleport) this.teleported = this.latest;
    if (isTeleport || yUp !== this.yUp || (facing === NO_FACING) !== (this.facing === NO_FACING))
      this.#placed = this.latest;
    this.x = toHundredths(to.x);
    this.y = toHundredths(to.y);
    this.z = toHundredths(to.z);
    this.facing = facing;
    this.yUp = yUp;
    this.#cachedKnown = -1;
    if (this.#trail) this.keepTrail();
  }

  /** Call this when a binary client is sent the latest position in an enter. */
  keepTrail(): void {
    this.#trail ??= new Float64Array(TRAIL_MOVES * TRAIL_FIELDS);
    const at = entryOf(this.latest);
    this.#trail[at] = this.x;
    this.#trail[at + 1] = this.y;
    this.#trail[at + 2] = this.z;
    this.#trail[at + 3] = this.facing;
  }

  /** About how many bits `write` will take. */
  bitsFor(known: number, previous: number): number {
    return this.#cacheMove(known, previous) ? this.#cachedLength : PLACE_BITS;
  }

  /** Writes the move to the latest position, and returns what is then the client's previous one. */
  write(sink: BitSink, known: number, previous: number): number {
    if (!this.#cacheMove(known, previous)) {
      this.#writePlace(sink, known);
      return this.latest;
    }
    if (this.#cachedLength <= MAX_CACHED_BITS) sink.bits(this.#cached, this.#cachedLength);
    else this.#writeStep(sink, known);
    return known;
  }

  /** Encodes and caches the move for a client with these positions. Returns false if it needs a whole position. */
  #cacheMove(known: number, previous: number): boolean {
    if (known === this.#cachedKnown && previous === this.#cachedPrevious) return true;
    if (known < this.#placed || this.latest - known >= TRAIL_MOVES) return false;
    adjusted.value = adjusted.length = stepped.value = stepped.length = 0;
    this.#writeStep(stepped, known);
    const hasStep = this.latest - previous < TRAIL_MOVES;
    if (hasStep) this.#writeAdjustment(adjusted, known, previous);
    // After a sudden turn the step itself is shorter than its difference from the last.
    const { value, length } = hasStep && adjusted.length <= stepped.length ? adjusted : stepped;
    this.#cached = value;
    this.#cachedLength = length;
    this.#cachedKnown = known;
    this.#cachedPrevious = previous;
    return true;
  }

  #writeAdjustment(sink: BitSink, known: number, previous: number): void {
    const trail = this.#trail!;
    const from = entryOf(known);
    const before = entryOf(previous);
    const z = this.z - 2 * trail[from + 2]! + trail[before + 2]!;
    const turn = turnBetween(trail[from + 3]!, this.facing);
    const isLevel = z === 0 && turn === 0;
    sink.bits(isLevel ? 0b0 : 0b10, isLevel ? 1 : 2);
    writeSignedCode(sink, this.x - 2 * trail[from]! + trail[before]!, Order.adjust);
    writeSignedCode(sink, this.y - 2 * trail[from + 1]! + trail[before + 1]!, Order.adjust);
    if (isLevel) return;
    writeSignedCode(sink, z, Order.up);
    writeSignedCode(sink, turn, Order.turn);
  }

  #writeStep(sink: BitSink, known: number): void {
    const trail = this.#trail!;
    const from = entryOf(known);
    sink.bits(0b110, 3);
    writeSignedCode(sink, this.x - trail[from]!, Order.step);
    writeSignedCode(sink, this.y - trail[from + 1]!, Order.step);
    writeSignedCode(sink, this.z - trail[from + 2]!, Order.up);
    writeSignedCode(sink, turnBetween(trail[from + 3]!, this.facing), Order.turn);
  }

  #writePlace(sink: BitSink, known: number): void {
    sink.bits(0b11100 | (this.teleported > known ? 2 : 0) | (this.yUp ? 1 : 0), 5);
    writeSignedCode(sink, this.x, Order.place);
    writeSignedCode(sink, this.yUp ? this.z : this.y, Order.place);
    writeSignedCode(sink, this.yUp ? this.y : this.z, Order.place);
    sink.bits(this.facing, 8);
  }
}

/** Scratch space, so that choosing a code allocates nothing. */
const [adjusted, stepped] = [new Code(), new Code()];

function entryOf(position: number): number {
  return (position & (TRAIL_MOVES - 1)) * TRAIL_FIELDS;
}

/** The shorter way round. */
function turnBetween(from: number, to: number): number {
  return ((to - from + 1.5 * FACINGS) % FACINGS) - FACINGS / 2;
}
