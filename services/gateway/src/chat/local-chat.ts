import { encodeMessage, type OpResult, Refusal } from '@earshot/protocol';
import { RECEIPT_MS, type ReceiptNote } from '@earshot/store';
import type { Player } from '../players/player.ts';
import { spotOf } from '../scenes/spot.ts';
import type { OpOf } from '../wire/dispatch.ts';
import type { ChatParts } from './chat.ts';
import type { Approved } from './policy.ts';

const REMEMBERED_KEYS = 512;

type Said = OpResult<'say'>;

/** Speech to those within earshot. Without a key or a hook it needs no promise and no reply from Redis. */
export class LocalChat {
  readonly #parts: Pick<ChatParts, 'store' | 'policy' | 'meters' | 'said'>;

  constructor(parts: Pick<ChatParts, 'store' | 'policy' | 'meters' | 'said'>) {
    this.#parts = parts;
  }

  say(player: Player, op: OpOf<'say'>): Said | Promise<Said> {
    return op.key === undefined ? this.#admit(player, op) : this.#sayOnce(player, op, op.key);
  }

  #admit(player: Player, { text, data, range = 'say' }: OpOf<'say'>): Said | Promise<Said> {
    spotOf(player).line.geometry.range(range);
    const approved = this.#parts.policy.admit(player, { channel: 'local', text, data });
    if (approved instanceof Promise) return approved.then((late) => this.#speak(player, range, late));
    return this.#speak(player, range, approved);
  }

  #speak(player: Player, range: string, { text, data, authorOnly }: Approved): Said {
    const id = this.#parts.store.ids.next();
    const event = encodeMessage({ id, channel: 'local', speaker: player.speaker, text, data, range });
    if (authorOnly) {
      player.outbox.push(Buffer.from(event));
      return { id };
    }
    const spot = spotOf(player);
    spot.line.speak(spot, range, event, player.id);
    this.#parts.meters.messages++;
    this.#parts.said(event);
    return { id };
  }

  /** Neighbours must be able to talk while Redis is away, so the connection remembers its own keys as well. */
  async #sayOnce(player: Player, op: OpOf<'say'>, key: string): Promise<Said> {
    const { receipts } = this.#parts.store;
    const remembered = player.receipts?.get(key);
    if (remembered && remembered.expiresAt > Date.now()) return { id: remembered.id };
    const earlier = await receipts.recall(player.id, key, player.mailbox.feed.log).catch(unlessUnavailable);
    if (earlier) return earlier.cursor ? { ...earlier.note, cursor: earlier.cursor } : earlier.note;
    const said = await this.#admit(player, op);
    remember(player, key, said);
    receipts.keep(player.id, key, said).catch(() => {});
    return said;
  }
}

function remember(player: Player, key: string, { id }: ReceiptNote): void {
  player.receipts ??= new Map();
  player.receipts.delete(key);
  player.receipts.set(key, { id, expiresAt: Date.now() + RECEIPT_MS });
  for (const [oldest, { expiresAt }] of player.receipts) {
    if (expiresAt > Date.now() && player.receipts.size <= REMEMBERED_KEYS) break;
    player.receipts.delete(oldest);
  }
}

function unlessUnavailable(error: unknown): undefined {
  if (error instanceof Refusal && error.code === 'unavailable') return undefined;
  throw error;
}
