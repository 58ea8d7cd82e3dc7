import { withRoom } from '@earshot/aoi/with-room';

/**
 * A queue is a linked list of blocks of this many words. The last word points to the next block; the rest are buffer
 * ids.
 */
const BLOCK = 32;
const LAST_WORD = BLOCK - 1;
/** Offsets of a queue's fields. NEXT is 0 while the queue is empty, since no block starts at 0. */
const [FIRST, NEXT, BYTES, FIELDS] = [0, 1, 2, 4];

/**
 * The send queues of all of a gateway's outboxes. Each event is stored once, with a reference count, and a queue holds
 * buffer ids in a typed array. Socket writes evict the CPU's caches, so adding a recipient must not touch objects.
 */
export class SendQueues {
  /** Indexed by buffer id. */
  readonly events: (Uint8Array | undefined)[] = [];
  /** The result of the last `read`. */
  bufferIds: Int32Array = new Int32Array(256);
  #refs: Int32Array = new Int32Array(256);
  #queues: Int32Array = new Int32Array(64 * FIELDS);
  #words: Int32Array = new Int32Array(64 * BLOCK);
  #queueCount = 0;
  #wordCount = BLOCK;
  #newest = 0;
  readonly #freeBufferIds: number[] = [];
  readonly #freeQueues: number[] = [];
  readonly #freeBlocks: number[] = [];
  readonly #started: (queue: number) => void;

  /** Calls `started` when an empty queue gets an event. */
  constructor(started: (queue: number) => void) {
    this.#started = started;
  }

  create(): number {
    const queue = this.#freeQueues.pop() ?? this.#queueCount++;
    this.#queues = withRoom(this.#queues, (queue + 1) * FIELDS);
    return queue;
  }

  destroy(queue: number): void {
    this.clear(queue, this.read(queue));
    this.#freeQueues.push(queue);
  }

  bytes(queue: number): number {
    return this.#queues[queue * FIELDS + BYTES]!;
  }

  add(event: Uint8Array, queue: number): void {
    this.#append(queue, this.#bufferId(event, 1), event.length);
  }

  addToAll(event: Uint8Array, queues: Int32Array, count: number): void {
    if (count === 0) return;
    const bufferId = this.#bufferId(event, count);
    const { length } = event;
    for (let i = 0; i < count; i++) this.#append(queues[i]!, bufferId, length);
  }

  /** Copies a queue's buffer ids into `bufferIds`, and returns their count. */
  read(queue: number): number {
    const words = this.#words;
    const end = this.#queues[queue * FIELDS + NEXT]!;
    let count = 0;
    for (let block = this.#queues[queue * FIELDS + FIRST]!; end !== 0; block = words[block + LAST_WORD]!) {
      const isLast = block === (end & ~LAST_WORD);
      const stop = isLast ? end : block + LAST_WORD;
      const bufferIds = withRoom(this.bufferIds, count + BLOCK);
      this.bufferIds = bufferIds;
      for (let at = block; at < stop; at++) bufferIds[count++] = words[at]!;
      if (isLast) break;
    }
    return count;
  }

  /** Empties the queue that was just read, and frees the events that no other queue refers to. */
  clear(queue: number, count: number): void {
    const { bufferIds } = this;
    const refs = this.#refs;
    let block = this.#queues[queue * FIELDS + FIRST]!;
    for (let left = count; left > 0; left -= LAST_WORD) {
      this.#freeBlocks.push(block);
      block = this.#words[block + LAST_WORD]!;
    }
    for (let i = 0; i < count; i++) {
      const bufferId = bufferIds[i]!;
      if (--refs[bufferId]! > 0) continue;
      this.events[bufferId] = undefined;
      this.#freeBufferIds.push(bufferId);
    }
    this.#queues[queue * FIELDS + NEXT] = 0;
    this.#queues[queue * FIELDS + BYTES] = 0;
  }

  #bufferId(event: Uint8Array, refs: number): number {
    if (this.events[this.#newest] !== event) {
      this.#newest = this.#freeBufferIds.pop() ?? this.events.length;
      this.events[this.#newest] = event;
      this.#refs = withRoom(this.#refs, this.#newest + 1);
    }
    this.#refs[this.#newest]! += refs;
    return this.#newest;
  }

  #append(queue: number, bufferId: number, bytes: number): void {
    const queues = this.#queues;
    const fields = queue * FIELDS;
    let at = queues[fields + NEXT]!;
    if (at === 0 || (at & LAST_WORD) === LAST_WORD) at = this.#extend(queue, at);
    this.#words[at] = bufferId;
    queues[fields + NEXT] = at + 1;
    queues[fields + BYTES]! += bytes;
  }

  #extend(queue: number, at: number): number {
    let block = this.#freeBlocks.pop();
    if (block === undefined) {
      block = this.#wordCount;
      this.#wordCount += BLOCK;
      this.#words = withRoom(this.#words, this.#wordCount);
    }
    if (at > 0) {
      this.#words[at] = block;
    } else {
      this.#queues[queue * FIELDS + FIRST] = block;
      this.#started(queue);
    }
    return block;
  }
}
