import { constants, deflateRawSync } from 'node:zlib';
import { FRAME_BYTES } from '@earshot/protocol';

const TEXT = 0x81;
const COMPRESSED_TEXT = 0xc1;
const PING = 0x89;
const [OPEN_BRACKET, COMMA, CLOSE_BRACKET] = [0x5b, 0x2c, 0x5d];
const LONGEST_HEADER = 10;
const SCRATCH_BYTES = 64 * 1024;
const WORTH_COMPRESSING = 512;
const DEFLATE = { level: 1, finishFlush: constants.Z_SYNC_FLUSH };

/** The most that one outbox item may hold and still fit a frame. */
export const ITEM_BYTES: number = FRAME_BYTES - 2;

/**
 * Lays events out as finished WebSocket frames, so that a flush is one write. The bytes are valid until the next
 * call, unless `surrender` is called. Sockets with the same events in a row, such as a channel's, share one layout.
 */
export class Framer {
  #scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  #framed: Buffer | undefined;
  #items: Uint8Array[] = [];
  #compressed = false;

  /** Each item is one event or several, separated by commas. `bytes` is their total length. */
  frame(items: Uint8Array[], bytes: number, compress: boolean, ping: string | undefined): Buffer {
    if (this.#framed && ping === undefined && compress === this.#compressed && same(items, this.#items))
      return this.#framed;
    const room = bytes + items.length * (LONGEST_HEADER + 2) + 64;
    if (room > this.#scratch.length) this.#scratch = Buffer.allocUnsafeSlow(2 * room);
    let at = 0;
    for (let from = 0, to = 0; from < items.length; from = to) {
      let payload = 2 + items[to++]!.length;
      while (to < items.length && payload + items[to]!.length < FRAME_BYTES) payload += items[to++]!.length + 1;
      const start = at;
      at = this.#array(items, from, to, this.#header(TEXT, payload, at));
      if (compress && payload >= WORTH_COMPRESSING) at = this.#deflate(start, at - payload, at);
    }
    if (ping !== undefined) at += 2 + this.#scratch.write(ping, this.#header(PING, ping.length, at), 'latin1');
    const framed = this.#scratch.subarray(0, at);
    this.#framed = ping === undefined ? framed : undefined;
    this.#items = items;
    this.#compressed = compress;
    return framed;
  }

  /** A socket is holding on to the last frames, so they must not be written over. */
  surrender(): void {
    this.#scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  }

  #header(firstByte: number, length: number, at: number): number {
    const scratch = this.#scratch;
    scratch[at] = firstByte;
    if (length < 126) {
      scratch[at + 1] = length;
      return at + 2;
    }
    scratch[at + 1] = length < 65_536 ? 126 : 127;
    if (length < 65_536) return scratch.writeUInt16BE(length, at + 2);
    return scratch.writeBigUInt64BE(BigInt(length), at + 2);
  }

  #array(items: Uint8Array[], from: number, to: number, start: number): number {
    const scratch = this.#scratch;
    let at = start;
    for (let i = from; i < to; i++) {
      const item = items[i]!;
      scratch[at] = COMMA;
      scratch.set(item, at + 1);
      at += item.length + 1;
    }
    scratch[start] = OPEN_BRACKET;
    scratch[at] = CLOSE_BRACKET;
    return at + 1;
  }

  /** Each frame is compressed alone, so no socket needs a compressor's memory of its own. */
  #deflate(frameStart: number, payloadStart: number, end: number): number {
    const deflated = deflateRawSync(this.#scratch.subarray(payloadStart, end), DEFLATE).subarray(0, -4);
    if (deflated.length >= end - payloadStart) return end;
    const at = this.#header(COMPRESSED_TEXT, deflated.length, frameStart);
    return at + deflated.copy(this.#scratch, at);
  }
}

function same(a: Uint8Array[], b: Uint8Array[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}
