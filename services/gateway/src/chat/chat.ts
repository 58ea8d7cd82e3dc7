import { encodeMessage, type OpResult, Refusal, type Settings } from '@earshot/protocol';
import type { Keeping, Log, Receipt, Store, Verdict } from '@earshot/store';
import type { Meters } from '../meters.ts';
import type { Player } from '../players/player.ts';
import type { Handlers, OpOf } from '../wire/dispatch.ts';
import { addressee } from './addressee.ts';
import type { LocalChat } from './local-chat.ts';
import type { Memberships } from './memberships.ts';
import type { Policy } from './policy.ts';

export interface ChatParts {
  settings: Settings;
  store: Store;
  policy: Policy;
  memberships: Memberships;
  localChat: LocalChat;
  meters: Meters;
  /** Called with each message that others may see, once it is sent. */
  said(event: string, cursor?: string): void;
}

/** Speech on logged channels. A message is appended to its log here, and reaches everyone, its author too, by the feed. */
export class Chat {
  readonly #parts: ChatParts;
  readonly #whispers: Keeping;

  constructor(parts: ChatParts) {
    this.#parts = parts;
    this.#whispers = parts.settings.channels.whisper;
  }

  readonly handlers: Handlers = {
    say: (player, op) => (op.channel === 'local' ? this.#parts.localChat.say(player, op) : this.#say(player, op)),
    whisper: (player, op) => this.#whisper(player, op),
  };

  async #say(player: Player, op: OpOf<'say'>): Promise<OpResult<'say'>> {
    const { store, policy, memberships } = this.#parts;
    const { channel, key } = op;
    if (op.range !== undefined) throw new Refusal('bad_request', 'range is for the local channel only');
    if (key !== undefined) {
      store.channels.typeOf(channel);
      const earlier = await this.#recall(player, key, store.keys.channel(channel));
      if (earlier) return resultOf(earlier);
    }
    const { log, keeping } = await memberships.feedOf(player, channel);
    const draft = { channel, text: op.text, data: op.data };
    const { text, data, authorOnly } = await policy.admit(player, draft, keeping);
    try {
      const id = store.ids.next();
      const event = encodeMessage({ id, channel, speaker: player.speaker, text, data });
      const check = channel === 'world' ? undefined : 'member';
      const { outcome } = await store.logs.append(log, keeping, {
        event,
        author: player.id,
        check,
        authorOnly,
        key,
        note: { id },
      });
      if (typeof outcome === 'string') throw new Refusal('forbidden', `you are not in ${channel}`);
      if (!authorOnly && outcome.note.id === id) this.#sent(event, outcome.cursor);
      return resultOf(outcome);
    } catch (error) {
      policy.refund(player, draft, keeping);
      throw error;
    }
  }

  /** The recipient's log is written first and the sender's second, so a receipt means that both have the whisper. */
  async #whisper(player: Player, op: OpOf<'whisper'>): Promise<OpResult<'whisper'>> {
    const { store, policy, settings } = this.#parts;
    const { key } = op;
    const own = player.mailbox.feed.log;
    const earlier = key === undefined ? undefined : await this.#recall(player, key, own);
    if (earlier) return { online: false, ...earlier.note };

    const to = await addressee(store, 'to', op.to, op.name);
    const draft = { channel: 'whisper', text: op.text, data: op.data, to };
    const { text, data, authorOnly } = await policy.admit(player, draft, settings.channels.whisper);
    const encode = (id: string): string =>
      encodeMessage({ id, channel: 'whisper', speaker: player.speaker, text, data, to });
    try {
      let id = store.ids.next();
      let event = encode(id);
      let gateway: string | undefined;
      if (authorOnly || to === player.id) {
        const { record } = await store.players.load(to);
        if (record.name === undefined) throw undeliverable('missing');
        gateway = record.gateway;
      } else {
        const entry = { event, author: player.id, check: 'mailbox', key, note: { id } } as const;
        const { outcome, gateway: theirs } = await store.logs.append(store.keys.player(to), this.#whispers, entry);
        gateway = theirs;
        // Someone who is blocked is not told so.
        if (typeof outcome === 'string' && outcome !== 'blocked') throw undeliverable(outcome);
        if (typeof outcome !== 'string' && outcome.note.id !== id) {
          id = outcome.note.id;
          event = encode(id);
        }
      }
      const online = gateway !== undefined && (gateway === store.ids.boot || (await store.leases.live()).has(gateway));
      const note = { id, online };
      await store.logs.append(own, this.#whispers, { event, author: player.id, authorOnly, key, note });
      if (!authorOnly) this.#sent(event);
      return note;
    } catch (error) {
      policy.refund(player, draft, settings.channels.whisper);
      throw error;
    }
  }

  #recall(player: Player, key: string, log: Log): Promise<Receipt | undefined> {
    return this.#parts.store.receipts.recall(player.id, key, log);
  }

  #sent(event: string, cursor?: string): void {
    this.#parts.meters.messages++;
    this.#parts.said(event, cursor);
  }
}

function resultOf({ note, cursor }: Receipt): OpResult<'say'> {
  return cursor ? { ...note, cursor } : note;
}

function undeliverable(verdict: Verdict): Refusal {
  return verdict === 'full'
    ? new Refusal('full', 'that player has too many unread whispers')
    : new Refusal('not_found', 'that player has never connected');
}
