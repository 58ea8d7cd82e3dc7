// The constants and the reader for docs/binary-views.md. This file imports nothing, so that a browser bundle can take it alone.

export const BINARY_PROTOCOL = 'earshot.v1.binary';
export const JSON_PROTOCOL = 'earshot.v1.json';

/** The first byte of a record. A tag from `later` up advances the time by `tag - later` ms. */
export const Tag = {
  time: 1,
  watcher: 2,
  leave: 3,
  enter: 4,
  moves: 5,
  fewMoves: 6,
  state: 7,
  keys: 8,
  emit: 9,
  synced: 10,
  later: 32,
} as const;

export const EnterFlag = { uuid: 1, kind: 2, name: 4, nameIsId: 8, yUp: 16, facing: 32, state: 64 } as const;

/** The `k` of each exponential Golomb code. */
export const Order = { skip: 2, adjust: 3, step: 7, up: 2, turn: 2, place: 12 } as const;

/** A facing travels as a whole number of these. */
export const FACING_DEGREES = 1.5;
export const FACINGS = 240;
export const NO_FACING = 255;

const MAX_UINT_BYTES = 7;
const MAX_CODE_BITS = 40;
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Reads a frame's values. It throws rather than read past the end, so no loop over it can run for ever. */
export class Reader {
  readonly #bytes: Uint8Array;
  #at = 0;
  /** The last byte read as bits, and how many of its bits are unread. */
  #current = 0;
  #bitsLeft = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get isDone(): boolean {
    return this.#at === this.#bytes.length;
  }

  /** Drops the unread bits of the byte before. */
  byte(): number {
    if (this.isDone) throw endsEarly();
    this.#bitsLeft = 0;
    return this.#bytes[this.#at++]!;
  }

  bytes(length: number): Uint8Array {
    if (this.#at + length > this.#bytes.length) throw endsEarly();
    this.#at += length;
    return this.#bytes.subarray(this.#at - length, this.#at);
  }

  uint(): number {
    for (let i = 0, value = 0; i < MAX_UINT_BYTES; i++) {
      const byte = this.byte();
      value += (byte & 127) * 128 ** i;
      if (byte < 128) return value;
    }
    throw tooLong();
  }

  int(): number {
    return signed(this.uint());
  }

  text(): string {
    return utf8.decode(this.bytes(this.uint()));
  }

  bit(): number {
    if (this.#bitsLeft === 0) {
      this.#current = this.byte();
      this.#bitsLeft = 8;
    }
    return (this.#current >> --this.#bitsLeft) & 1;
  }

  /** Appends `count` bits to `high`. */
  bits(count: number, high = 0): number {
    let value = high;
    for (let i = 0; i < count; i++) value = value * 2 + this.bit();
    return value;
  }

  unsignedCode(order: number): number {
    let count = order;
    while (this.bit() === 0) if (++count > MAX_CODE_BITS) throw tooLong();
    return this.bits(count, 1) - (1 << order);
  }

  signedCode(order: number): number {
    return signed(this.unsignedCode(order));
  }
}

function signed(value: number): number {
  return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
}

function endsEarly(): Error {
  return new Error('it ends within a record');
}

function tooLong(): Error {
  return new Error('a number is too long');
}
