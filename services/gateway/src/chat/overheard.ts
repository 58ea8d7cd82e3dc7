import type { MessageEvent } from '@earshot/protocol';

const CHUNK_BYTES = 256 * 1024;
const KEEP_MS = 600_000;
const ID_OFFSET = '{"type":"message","id":"'.length;

interface Chunk {
  bytes: Buffer;
  words: Int32Array;
  /** In words. */
  used: number;
  openedAt: number;
}

/**
 * The latest local messages with who heard each, so that a report can hold the server's own copy. A record is the
 * event's length, its number of hearers, the event, and the hearers' marks.
 */
export class Overheard {
  readonly #maxChunks: number;
  readonly #chunks: Chunk[] = [];
  #chunk: Chunk | undefined;

  constructor(maxBytes: number) {
    this.#maxChunks = Math.ceil(maxBytes / CHUNK_BYTES);
  }

  /** The first `count` of `hearers` are indexes into `marks`. */
  record(event: Uint8Array, hearers: Int32Array, count: number, marks: Int32Array): void {
    const eventWords = (event.length + 3) >> 2;
    const room = 2 + eventWords + count;
    const chunk = this.#chunk && this.#chunk.used + room <= this.#chunk.words.length ? this.#chunk : this.#open(room);
    const { words, used } = chunk;
    words[used] = event.length;
    words[used + 1] = count;
    chunk.bytes.set(event, 4 * (used + 2));
    for (let i = 0, at = used + 2 + eventWords; i < count; i++) words[at + i] = marks[hearers[i]!]!;
    chunk.used += room;
  }

  /** A message that this player heard, last in the list, after up to `context` that they heard just before it. */
  find(id: string, mark: number, context: number): MessageEvent[] | undefined {
    const wanted = Buffer.from(`${id}"`);
    const home = this.#chunks.findLastIndex((chunk) => recordsOf(chunk).some((at) => hasId(chunk, at, wanted)));
    const heard: [Chunk, number][] = [];
    for (const chunk of this.#chunks.slice(Math.max(0, home - 1), home + 1)) {
      for (const at of recordsOf(chunk)) {
        if (!hearersOf(chunk, at).includes(mark)) continue;
        heard.push([chunk, at]);
        if (hasId(chunk, at, wanted)) return heard.slice(-context - 1).map((record) => eventOf(...record));
      }
    }
    return undefined;
  }

  /** The marks of those who heard a message here. */
  hearers(id: string): Int32Array | undefined {
    const wanted = Buffer.from(`${id}"`);
    for (const chunk of this.#chunks.toReversed()) {
      const at = recordsOf(chunk).find((record) => hasId(chunk, record, wanted));
      if (at !== undefined) return hearersOf(chunk, at);
    }
    return undefined;
  }

  forgetOld(now: number): void {
    while (this.#chunks.length > 0 && now - this.#chunks[0]!.openedAt > 2 * KEEP_MS) this.#chunks.shift();
    if (this.#chunk && now - this.#chunk.openedAt > KEEP_MS) this.#chunk = undefined;
  }

  /** Takes over the oldest chunk once memory is used up, which spares a busy gateway full garbage collections. */
  #open(words: number): Chunk {
    const oldest = this.#chunks.length >= this.#maxChunks ? this.#chunks.shift() : undefined;
    const bytes =
      oldest && oldest.words.length >= words ? oldest.bytes : Buffer.allocUnsafeSlow(Math.max(CHUNK_BYTES, 4 * words));
    this.#chunk = { bytes, words: new Int32Array(bytes.buffer), used: 0, openedAt: Date.now() };
    this.#chunks.push(this.#chunk);
    return this.#chunk;
  }
}

function recordsOf({ words, used }: Chunk): number[] {
  const starts: number[] = [];
  for (let at = 0; at < used; at += 2 + ((words[at]! + 3) >> 2) + words[at + 1]!) starts.push(at);
  return starts;
}

/** From the end, where ids differ. */
function hasId({ bytes }: Chunk, at: number, id: Buffer): boolean {
  const start = 4 * (at + 2) + ID_OFFSET;
  for (let i = id.length - 1; i >= 0; i--) if (bytes[start + i] !== id[i]) return false;
  return true;
}

function hearersOf({ words }: Chunk, at: number): Int32Array {
  const start = at + 2 + ((words[at]! + 3) >> 2);
  return words.subarray(start, start + words[at + 1]!);
}

function eventOf({ bytes, words }: Chunk, at: number): MessageEvent {
  return JSON.parse(bytes.toString('utf8', 4 * (at + 2), 4 * (at + 2) + words[at]!));
}
