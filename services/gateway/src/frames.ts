import { constants, deflateRawSync } from 'node:zlib';
import { FRAME_BYTES } from '@earshot/protocol';
import type { EventLists } from './event-lists.ts';

const TEXT = 0x81;
const COMPRESSED_TEXT = 0xc1;
const PING = 0x89;
const OPEN_BRACKET = 0x5b;
const COMMA = 0x2c;
const CLOSE_BRACKET = 0x5d;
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
      this.#layOut(count, bytes, compress);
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

  #layOut(count: number, bytes: number, compress: boolean): void {
    const { events, tickets } = this.#lists;
    let at = 0;
    for (let from = 0, to = count; from < count; from = to) {
      let payload = bytes + count + 1;
      if (payload > FRAME_BYTES) {
        payload = 2 + events[tickets[from]!]!.length;
        for (to = from + 1; to < count && payload + events[tickets[to]!]!.length < FRAME_BYTES; to++) {
          payload += events[tickets[to]!]!.length + 1;
        }
      }
      const start = at;
      at = this.#array(from, to, this.#header(TEXT, payload, at));
      if (compress && payload >= WORTH_COMPRESSING) at = this.#deflate(start, at - payload, at);
    }
    this.length = at;
  }

  #header(firstByte: number, length: number, at: number): number {
    const { bytes } = this;
    bytes[at] = firstByte;
    if (length < 126) {
      bytes[at + 1] = length;
      return at + 2;
    }
    bytes[at + 1] = length < 65_536 ? 126 : 127;
    if (length < 65_536) return bytes.writeUInt16BE(length, at + 2);
    return bytes.writeBigUInt64BE(BigInt(length), at + 2);
  }

  #array(from: number, to: number, start: number): number {
    const { events, tickets } = this.#lists;
    const { bytes } = this;
    let at = start;
    for (let i = from; i < to; i++) {
      const event = events[tickets[i]!]!;
      bytes[at] = COMMA;
      bytes.set(event, at + 1);
      at += event.length + 1;
    }
    bytes[start] = OPEN_BRACKET;
    bytes[at] = CLOSE_BRACKET;
    return at + 1;
  }

  /** Each frame is compressed alone, so no socket needs a compressor's memory of its own. */
  #deflate(frameStart: number, payloadStart: number, end: number): number {
    const deflated = deflateRawSync(this.bytes.subarray(payloadStart, end), DEFLATE).subarray(0, -4);
    if (deflated.length >= end - payloadStart) return end;
    const at = this.#header(COMPRESSED_TEXT, deflated.length, frameStart);
    return at + deflated.copy(this.bytes, at);
  }
}
