import { constants, deflateRawSync } from 'node:zlib';
import { FRAME_BYTES } from '@earshot/protocol';
import type { EventLists } from './event-lists.ts';

const TEXT = 0x81;
const COMPRESSED_TEXT = 0xc1;
const PING = 0x89;
const OPEN_BRACKET = 0x5b;
const COMMA = 0x2c;
const CLOSE_BRACKET = 0x5d;
const USUAL_HEADER = 4;
const LONGEST_HEADER = 10;
const SCRATCH_BYTES = 64 * 1024;
const LARGEST_KEPT = 2 * 1024 * 1024;
const WORTH_COMPRESSING = 512;
const DEFLATE = { level: 1, finishFlush: constants.Z_SYNC_FLUSH };

/** The most that one outbox item may hold and still fit a frame. */
export const ITEM_BYTES: number = FRAME_BYTES - 2;

/**
 * Lays an outbox out as finished WebSocket frames, so that a flush is one write. Outboxes in a row that hold the same
 * large events, as a busy channel's do, share one layout.
 */
export class Framer {
  /** The frames are the first `length` bytes, until the next call of `frame`. */
  bytes: Buffer = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  length = 0;
  readonly #lists: EventLists;
  /** The events that `bytes` holds, if they are worth comparing with the next outbox's. */
  #shared: Uint8Array[] | undefined;
  #compressed = false;
  #lent = false;

  constructor(lists: EventLists) {
    this.#lists = lists;
  }

  /** Frames a list and empties it. Each of its items is one event, or several with commas between. */
  frame(list: number, compress: boolean, ping: string | undefined): void {
    const lists = this.#lists;
    const count = lists.read(list);
    if (ping !== undefined || compress !== this.#compressed || !this.#holds(count)) {
      const bytes = lists.bytes(list);
      this.#makeRoom(bytes + count * (LONGEST_HEADER + 2) + 64);
      this.#layOut(count, compress);
      if (ping !== undefined)
        this.length += 2 + this.bytes.write(ping, this.#header(PING, ping.length, this.length), 'latin1');
      const worthSharing = ping === undefined && (compress || bytes > 512 * count);
      this.#shared = worthSharing
        ? Array.from(lists.tickets.subarray(0, count), (ticket) => lists.events[ticket]!)
        : undefined;
      this.#compressed = compress;
    }
    lists.clear(list, count);
  }

  /** The frames from an offset on, in bytes that will not change. Large ones are lent rather than copied. */
  keep(from: number): Buffer {
    const rest = this.bytes.subarray(from, this.length);
    if (4 * rest.length < this.bytes.length) return Buffer.from(rest);
    this.#lent = true;
    return rest;
  }

  #holds(count: number): boolean {
    const { events, tickets } = this.#lists;
    if (this.#shared?.length !== count) return false;
    for (let i = 0; i < count; i++) if (events[tickets[i]!] !== this.#shared[i]) return false;
    return true;
  }

  #makeRoom(room: number): void {
    const outsized = this.bytes.length > LARGEST_KEPT && room < SCRATCH_BYTES;
    if (this.#lent || outsized || room > this.bytes.length)
      this.bytes = Buffer.allocUnsafeSlow(Math.max(SCRATCH_BYTES, room + (room >> 1)));
    this.#lent = false;
  }

  /** One pass. Each payload is put behind room for the usual four-byte header, which is written afterwards. */
  #layOut(count: number, compress: boolean): void {
    const { events, tickets } = this.#lists;
    const { bytes } = this;
    let frame = 0;
    let at = USUAL_HEADER;
    for (let i = 0; i < count; i++) {
      const event = events[tickets[i]!]!;
      const { length } = event;
      if (i > 0 && at + length + 2 > frame + USUAL_HEADER + FRAME_BYTES) {
        frame = this.#seal(frame, at, compress);
        at = frame + USUAL_HEADER;
      }
      bytes[at] = COMMA;
      bytes.set(event, at + 1);
      at += length + 1;
    }
    this.length = count > 0 ? this.#seal(frame, at, compress) : 0;
  }

  /** Makes a frame of the events that end at `last`, and returns where it ends. */
  #seal(frame: number, last: number, compress: boolean): number {
    const { bytes } = this;
    const payload = frame + USUAL_HEADER;
    const length = last + 1 - payload;
    bytes[payload] = OPEN_BRACKET;
    bytes[last] = CLOSE_BRACKET;
    // Each frame is compressed alone, so no socket needs a compressor's memory of its own.
    if (compress && length >= WORTH_COMPRESSING) {
      const deflated = deflateRawSync(bytes.subarray(payload, last + 1), DEFLATE).subarray(0, -4);
      if (deflated.length + LONGEST_HEADER < length) {
        const at = this.#header(COMPRESSED_TEXT, deflated.length, frame);
        return at + deflated.copy(bytes, at);
      }
    }
    const header = length < 126 ? 2 : length < 65_536 ? USUAL_HEADER : LONGEST_HEADER;
    if (header !== USUAL_HEADER) bytes.copyWithin(frame + header, payload, last + 1);
    return this.#header(TEXT, length, frame) + length;
  }

  #header(firstByte: number, length: number, at: number): number {
    const { bytes } = this;
    bytes[at] = firstByte;
    bytes[at + 1] = length < 126 ? length : length < 65_536 ? 126 : 127;
    if (length < 126) return at + 2;
    return length < 65_536 ? bytes.writeUInt16BE(length, at + 2) : bytes.writeBigUInt64BE(BigInt(length), at + 2);
  }
}
