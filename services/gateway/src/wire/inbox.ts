import type { Connection } from './connection.ts';

/** Bounds what a flood can heap up before its connection is made to rest. */
const MOST_FRAMES = 256;

/**
 * The frames that a gateway has read in this turn of the event loop. They are run together once reading is over:
 * system calls keep emptying the CPU's caches, and ops that run in a row find their code and data still there.
 */
export class Inbox {
  #waiting: [connection: Connection, frame: Buffer, binary: boolean][] = [];

  add(connection: Connection, frame: Buffer, binary: boolean): void {
    const count = this.#waiting.push([connection, frame, binary]);
    if (count === 1) setImmediate(this.runAll);
    else if (count === MOST_FRAMES) this.runAll();
  }

  readonly runAll = (): void => {
    const waiting = this.#waiting;
    this.#waiting = [];
    for (const [connection, frame, binary] of waiting) connection.receive(frame, binary);
  };
}
