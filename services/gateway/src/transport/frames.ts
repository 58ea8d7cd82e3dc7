import { constants, deflateRawSync } from 'node:zlib';
import { FRAME_BYTES } from '@earshot/protocol';
import type { SendQueues } from './send-queues.ts';

const TEXT = 0x81;
const BINARY = 0x82;
const COMPRESSED = 0x40;
const PING = 0x89;
const OPEN_BRACKET = 0x5b;
const COMMA = 0x2c;
const CLOSE_BRACKET = 0x5d;
const USUAL_HEADER = 4;
const LONGEST_HEADER = 10;
/**
 * One buffer is reused, because allocating large ones triggers full garbage collections. Untouched pages cost no
 * memory.
 */
const SCRATCH_BYTES = 8 * 1024 * 1024;
const WORTH_SHARING = 512;
const WORTH_COMPRESSING = 512;
/** zlib does not support an 8-bit window, so a client that asks for one gets uncompressed frames. */
const LEAST_WINDOW_BITS = 9;
const DEFLATE = { level: 1, finishFlush: constants.Z_SYNC_FLUSH };

/** The most that one outbox item may hold and still fit a frame. */
export const ITEM_BYTES: number = FRAME_BYTES - 2;

/** An outbox item that starts with this byte goes in a binary frame, without it. Any other item is JSON. */
export const BINARY_ITEM = 0;

/** Cached frames, which the next outbox reuses if it holds the same events. */
interface Shared {
  events: Uint8Array[];
  windowBits: number;
  frames: Buffer;
  /** A copy outside the scratch buffer, made the first time that a socket accepts only part of the frames. */
  kept: Buffer | undefined;
}

/**
 * Encodes an outbox as complete WebSocket frames, so that a flush is one write. Outboxes that hold the same large
 * events, as on a busy channel, share one encoding.
 */
export class Framer {
  readonly #queues: SendQueues;
  readonly #scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  #used = 0;
  #shared: Shared | undefined;

  constructor(queues: SendQueues) {
    this.#queues = queues;
  }

  /**
   * Encodes a send queue as frames and empties it. Each item is binary, or events separated by commas. The result is
   * valid until the next `rewind`.
   */
  frame(queue: number, windowBits: number, ping: string | undefined): Buffer {
    const queues = this.#queues;
    const count = queues.read(queue);
    const shared = ping === undefined ? this.#sharedFrames(count, windowBits) : undefined;
    const frames = shared ?? this.#newFrames(count, queues.bytes(queue), windowBits, ping);
    queues.clear(queue, count);
    return frames;
  }

  /** Frees the scratch buffer, except for the shared frames, which move to its start. */
  rewind(): void {
    const shared = this.#shared;
    this.#used = 0;
    if (!shared || !this.#isScratch(shared.frames)) return;
    this.#used = shared.frames.length;
    if (shared.frames.byteOffset > 0) shared.frames = this.#scratch.subarray(0, shared.frames.copy(this.#scratch));
  }

  /** Returns the frames from an offset on, in memory that survives `rewind`. Shared frames are copied only once. */
  keep(frames: Buffer, from: number): Buffer {
    if (!this.#isScratch(frames)) return frames.subarray(from);
    if (frames !== this.#shared?.frames) return Buffer.from(frames.subarray(from));
    this.#shared.kept ??= Buffer.from(frames);
    return this.#shared.kept.subarray(from);
  }

  #isScratch(frames: Buffer): boolean {
    return frames.buffer === this.#scratch.buffer;
  }

  #sharedFrames(count: number, windowBits: number): Buffer | undefined {
    const shared = this.#shared;
    if (shared?.events.length !== count || shared.windowBits !== windowBits) return undefined;
    const { events, bufferIds } = this.#queues;
    for (let i = 0; i < count; i++) if (events[bufferIds[i]!] !== shared.events[i]) return undefined;
    return shared.frames;
  }

  #newFrames(count: number, eventBytes: number, windowBits: number, ping: string | undefined): Buffer {
    const queues = this.#queues;
    const room = eventBytes + count * (LONGEST_HEADER + 2) + 64;
    const inScratch = this.#used + room <= SCRATCH_BYTES;
    const bytes = inScratch ? this.#scratch : Buffer.allocUnsafe(room);
    const start = inScratch ? this.#used : 0;
    let end = layOut(queues, count, windowBits, bytes, start);
    if (ping !== undefined) end += 2 + bytes.write(ping, writeHeader(bytes, end, PING, ping.length), 'latin1');
    if (inScratch) this.#used = end;
    const frames = bytes.subarray(start, end);
    if (ping === undefined && (windowBits > 0 || eventBytes > WORTH_SHARING * count)) {
      const events = Array.from(queues.bufferIds.subarray(0, count), (bufferId) => queues.events[bufferId]!);
      this.#shared = { events, windowBits, frames, kept: undefined };
    }
    return frames;
  }
}

/**
 * Writes the frames in one pass. It leaves room for the usual four-byte header before each payload, and fills it in
 * afterwards.
 */
function layOut(
  { events, bufferIds }: SendQueues,
  count: number,
  windowBits: number,
  bytes: Buffer,
  start: number,
): number {
  let frame = start;
  let at = frame + USUAL_HEADER;
  let isBinary = false;
  // This short loop fetches the events into the CPU's cache many at a time. Between copies, each would wait its turn.
  let hasBinary = false;
  for (let i = 0; i < count; i++) if (events[bufferIds[i]!]![0] === BINARY_ITEM) hasBinary = true;
  for (let i = 0; i < count; i++) {
    const event = events[bufferIds[i]!]!;
    const { length } = event;
    const changesType: boolean = hasBinary && (event[0] === BINARY_ITEM) !== isBinary;
    if (i > 0 && (changesType || at + length + 2 > frame + USUAL_HEADER + FRAME_BYTES)) {
      frame = finishFrame(bytes, frame, at, isBinary, windowBits);
      at = frame + USUAL_HEADER;
    }
    if (changesType) isBinary = !isBinary;
    if (isBinary) {
      // The marker lands on the byte before, which is then put back.
      const before = bytes[at - 1]!;
      bytes.set(event, at - 1);
      bytes[at - 1] = before;
      at += length - 1;
    } else {
      bytes[at] = COMMA;
      bytes.set(event, at + 1);
      at += length + 1;
    }
  }
  return count > 0 ? finishFrame(bytes, frame, at, isBinary, windowBits) : start;
}

/** Makes a frame of the events that end at `last`, and returns where it ends. */
function finishFrame(bytes: Buffer, frame: number, last: number, isBinary: boolean, windowBits: number): number {
  const payload = frame + USUAL_HEADER;
  const end = isBinary ? last : last + 1;
  const length = end - payload;
  const type = isBinary ? BINARY : TEXT;
  if (!isBinary) {
    bytes[payload] = OPEN_BRACKET;
    bytes[last] = CLOSE_BRACKET;
  }
  // Each frame is compressed on its own, so that no socket needs to keep a compression context.
  if (windowBits >= LEAST_WINDOW_BITS && length >= WORTH_COMPRESSING) {
    const deflated = deflateRawSync(bytes.subarray(payload, end), { ...DEFLATE, windowBits }).subarray(0, -4);
    if (deflated.length + LONGEST_HEADER < length) {
      const at = writeHeader(bytes, frame, type | COMPRESSED, deflated.length);
      return at + deflated.copy(bytes, at);
    }
  }
  const header = length < 126 ? 2 : length < 65_536 ? USUAL_HEADER : LONGEST_HEADER;
  if (header !== USUAL_HEADER) bytes.copyWithin(frame + header, payload, end);
  return writeHeader(bytes, frame, type, length) + length;
}

/** Returns where the payload starts. */
function writeHeader(bytes: Buffer, at: number, firstByte: number, length: number): number {
  bytes[at] = firstByte;
  bytes[at + 1] = length < 126 ? length : length < 65_536 ? 126 : 127;
  if (length < 126) return at + 2;
  return length < 65_536 ? bytes.writeUInt16BE(length, at + 2) : bytes.writeBigUInt64BE(BigInt(length), at + 2);
}
