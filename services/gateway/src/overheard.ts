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
 * The latest local messages with who heard each, so that a report can hold the server's own copy. This is also where
 * a local message's bytes live while outboxes point to them. A record is its length, its number of hearers, the
 * event, and the hearers' marks.
 */
export class Overheard {
  readonly #maxChunks: number;
  readonly #chunks: Chunk[] = [];
  #chunk: Chunk | undefined;
  #record = 0;

  constructor(maxBytes: number) {
    this.#maxChunks = Math.ceil(maxBytes / CHUNK_BYTES);
  }

  /** Starts a record with room for `hearers`, and returns the event's bytes, which never change. */
  begin(event: string | Buffer, hearers: number): Buffer {
    const room = 3 + event.length + hearers;
    const chunk = this.#chunk && this.#chunk.used + room <= this.#chunk.words.length ? this.#chunk : this.#open(room);
    const start = 4 * (chunk.used + 2);
    const length = typeof event === 'string' ? chunk.bytes.write(event, start) : event.copy(chunk.bytes, start);
    this.#record = chunk.used;
    chunk.words[chunk.used] = length;
    chunk.words[chunk.used + 1] = 0;
    chunk.used += 2 + ((length + 3) >> 2);
    return chunk.bytes.subarray(start, start + length);
  }

  heardBy(mark: number): void {
    const chunk = this.#chunk!;
    chunk.words[chunk.used++] = mark;
    chunk.words[this.#record + 1]!++;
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

  #open(words: number): Chunk {
    const bytes = Buffer.allocUnsafeSlow(Math.max(CHUNK_BYTES, 4 * words));
    this.#chunk = { bytes, words: new Int32Array(bytes.buffer), used: 0, openedAt: Date.now() };
    if (this.#chunks.push(this.#chunk) > this.#maxChunks) this.#chunks.shift();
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
