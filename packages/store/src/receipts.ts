import { type Keys, keyPart, type Log } from './keys.ts';
import type { Link } from './link.ts';

export const RECEIPT_MS = 300_000;

/** What the sender was told, apart from the cursor. */
export interface ReceiptNote {
  id: string;
  online?: boolean;
}

export interface Receipt {
  note: ReceiptNote;
  /** Empty for a local message. */
  cursor: string;
}

export function receiptKey(log: Log, author: string, key: string): string {
  return `${log.key}:receipt:${keyPart(author)}:${keyPart(key)}`;
}

export function parseReceipt(stored: string): Receipt {
  const space = stored.indexOf(' ');
  return { cursor: stored.slice(1, space), note: JSON.parse(stored.slice(space + 1)) };
}

/**
 * Makes a player's key hold across channels. A receipt is written with its message, in that log's slot; a pointer in
 * the player's slot says which log to ask.
 */
export class Receipts {
  readonly #link: Link;
  readonly #keys: Keys;

  constructor(link: Link, keys: Keys) {
    this.#link = link;
    this.#keys = keys;
  }

  /** Returns the receipt if this key has already sent a message. If not, notes that it is about to, on `log`. */
  async recall(player: string, key: string, log: Log): Promise<Receipt | undefined> {
    const pointer = `${this.#keys.player(player).key}:key:${keyPart(key)}`;
    const wanted = receiptKey(log, player, key);
    const earlier = await this.#link.send((redis) => redis.set(pointer, wanted, 'PX', RECEIPT_MS, 'NX', 'GET'));
    if (earlier === null) return undefined;
    const stored = await this.#link.send((redis) => redis.get(earlier));
    if (stored !== null) return parseReceipt(stored);
    await this.#link.send((redis) => redis.set(pointer, wanted, 'PX', RECEIPT_MS));
    return undefined;
  }

  /** Keeps the receipt of a message that is on no log. Its pointer names the player's own. */
  async keep(player: string, key: string, note: ReceiptNote): Promise<void> {
    const receipt = receiptKey(this.#keys.player(player), player, key);
    await this.#link.send((redis) => redis.set(receipt, `= ${JSON.stringify(note)}`, 'PX', RECEIPT_MS));
  }
}
