import { Framer } from './frames.ts';
import type { Meters } from './meters.ts';
import type { Outbox } from './outbox.ts';

/** A slice of writing ends after this long, so that reading is never starved. */
const SLICE_MS = 2;
const WRITES_PER_CLOCK_READING = 16;
/** Writing's share of the time: up to the first, nothing waits; from the second, events wait the longest. */
const QUIET_SHARE = 0.08;
const BUSY_SHARE = 0.25;
const SHARE_MEMORY_MS = 250;

/**
 * Decides when outboxes are written. A write costs about the same whatever its size, so the more of its time a gateway
 * spends writing, the longer it lets events gather. Outboxes go out oldest first.
 */
export class Flusher {
  readonly framer: Framer = new Framer();
  readonly #maxDelayMs: number;
  readonly #meters: Meters;
  #queue: Outbox[] = [];
  #next = 0;
  #scheduled = false;
  #now = 0;
  #delayMs = 0;
  #share = 0;
  #lagMs = 0;

  constructor(maxDelayMs: number, meters: Meters) {
    this.#maxDelayMs = maxDelayMs;
    this.#meters = meters;
  }

  /** How long events are being held back at present. */
  get delayMs(): number {
    return this.#now < performance.now() - SHARE_MEMORY_MS ? 0 : this.#delayMs;
  }

  /** How far writing is behind even that delay. Above a few milliseconds, the gateway is overloaded. */
  get lagMs(): number {
    return this.#scheduled ? this.#lagMs : 0;
  }

  enqueue(outbox: Outbox): void {
    if (!this.#scheduled) {
      this.#scheduled = true;
      this.#advance(performance.now(), 0);
      this.#wake(this.#delayMs);
    }
    outbox.since = this.#now;
    this.#queue.push(outbox);
  }

  wrote(bytes: number): void {
    this.#meters.writes++;
    this.#meters.bytesSent += bytes;
  }

  /** Wakes at least every few milliseconds while anything waits, which keeps `#now` fit to stamp arrivals with. */
  #wake(dueInMs: number): void {
    if (dueInMs < 1) setImmediate(this.#writeSlice);
    else setTimeout(this.#writeSlice, Math.min(dueInMs, 2 * SLICE_MS));
  }

  readonly #writeSlice = (): void => {
    const began = performance.now();
    const queue = this.#queue;
    const dueSince = began + 1 - this.#delayMs;
    const waitedMs = began - queue[this.#next]!.since;
    this.#lagMs = Math.max(0, waitedMs - this.#delayMs);
    let written = 0;
    while (this.#next < queue.length && queue[this.#next]!.since <= dueSince) {
      queue[this.#next++]!.flush();
      if (++written % WRITES_PER_CLOCK_READING === 0 && performance.now() - began > SLICE_MS) break;
    }
    const ended = performance.now();
    this.#advance(ended, ended - began);
    if (written > 0) this.#meters.waited(waitedMs);
    if (2 * this.#next >= queue.length) {
      this.#queue = queue.slice(this.#next);
      this.#next = 0;
    }
    const oldest = this.#queue[this.#next];
    if (oldest) this.#wake(oldest.since + this.#delayMs - ended);
    else this.#scheduled = false;
  };

  #advance(now: number, writingMs: number): void {
    this.#share = this.#share * Math.exp((this.#now - now) / SHARE_MEMORY_MS) + writingMs / SHARE_MEMORY_MS;
    const busy = (this.#share - QUIET_SHARE) / (BUSY_SHARE - QUIET_SHARE);
    this.#delayMs = this.#maxDelayMs * Math.min(1, Math.max(0, busy));
    this.#now = now;
  }
}
