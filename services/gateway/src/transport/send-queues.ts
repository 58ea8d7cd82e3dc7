import { withRoom } from '@earshot/aoi/with-room';

/**
 * A block's words: how many ids it holds, the queue's bytes so far, where the queue's previous block is, and then the
 * buffer ids. PREVIOUS is 0 in the oldest block, since no full block is stored at 0.
 */
const [COUNT, BYTES, PREVIOUS, IDS, BLOCK] = [0, 1, 2, 3, 32];
const IDS_PER_BLOCK = BLOCK - IDS;

/**
 * The send queues of all of a gateway's outboxes. Each event is stored once, with a reference count, and a queue holds
 * buffer ids in blocks of a typed array. Socket writes evict the CPU's caches, so adding a recipient must touch no
 * objects and few pages of memory.
 */
export class SendQueues {
  /** Indexed by buffer id. */
  readonly events: (Uint8Array | undefined)[] = [];
  /** The result of the last `read`. */
  bufferIds: Int32Array = new Int32Array(256);
  #refs: Int32Array = new Int32Array(256);
  /** The block that each queue is filling, side by side. A block that fills up is copied to `#fullBlocks`. */
  #openBlocks: Int32Array = new Int32Array(64 * BLOCK);
  #fullBlocks: Int32Array = new Int32Array(64 * BLOCK);
  #queueCount = 0;
  #fullBlockCount = 0;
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
    this.#openBlocks = withRoom(this.#openBlocks, (queue + 1) * BLOCK);
    return queue;
  }

  destroy(queue: number): void {
    this.clear(queue, this.read(queue));
    this.#freeQueues.push(queue);
  }

  bytes(queue: number): number {
    return this.#openBlocks[queue * BLOCK + BYTES]!;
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

  /** Copies a queue's buffer ids into `bufferIds`, oldest first, and returns their count. */
  read(queue: number): number {
    let words = this.#openBlocks;
    let block = queue * BLOCK;
    const count = words[block + COUNT]!;
    const bufferIds = withRoom(this.bufferIds, count);
    this.bufferIds = bufferIds;
    for (let end = count; end > 0; ) {
      const start = end - 1 - ((end - 1) % IDS_PER_BLOCK);
      for (let i = start; i < end; i++) bufferIds[i] = words[block + IDS + i - start]!;
      block = words[block + PREVIOUS]!;
      words = this.#fullBlocks;
      end = start;
    }
    return count;
  }

  /** Empties the queue that was just read, and frees the events that no other queue refers to. */
  clear(queue: number, count: number): void {
    const { bufferIds } = this;
    const refs = this.#refs;
    const words = this.#openBlocks;
    const open = queue * BLOCK;
    for (let block = words[open + PREVIOUS]!; block !== 0; block = this.#fullBlocks[block + PREVIOUS]!)
      this.#freeBlocks.push(block);
    for (let i = 0; i < count; i++) {
      const bufferId = bufferIds[i]!;
      if (--refs[bufferId]! > 0) continue;
      this.events[bufferId] = undefined;
      this.#freeBufferIds.push(bufferId);
    }
    words[open + COUNT] = 0;
    words[open + BYTES] = 0;
    words[open + PREVIOUS] = 0;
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
    const words = this.#openBlocks;
    const open = queue * BLOCK;
    const count = words[open + COUNT]!;
    const index = count % IDS_PER_BLOCK;
    if (count === 0) this.#started(queue);
    else if (index === 0) this.#storeFullBlock(open);
    words[open + IDS + index] = bufferId;
    words[open + COUNT] = count + 1;
    words[open + BYTES]! += bytes;
  }

  #storeFullBlock(open: number): void {
    const block = this.#freeBlocks.pop() ?? ++this.#fullBlockCount * BLOCK;
    const words = this.#openBlocks;
    const fullBlocks = withRoom(this.#fullBlocks, block + BLOCK);
    this.#fullBlocks = fullBlocks;
    for (let i = PREVIOUS; i < BLOCK; i++) fullBlocks[block + i] = words[open + i]!;
    words[open + PREVIOUS] = block;
  }
}
