import { Refusal } from '@earshot/protocol';
import { forEachChunked } from '../chunks.ts';
import { type Keys, type Log, mailboxKeysOf } from '../keys.ts';
import { RULES_LUA } from '../players/rules-lua.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { type Retention, retentionMs } from './retention.ts';
import { LOG_LUA } from './scripts.ts';
import { UNREAD_LUA } from './unread-lua.ts';

/** ARGV: the author whose unread whispers stop counting towards the mailbox's limits. */
const DISMISS = `#!lua flags=allow-oom
${LOG_LUA}
${UNREAD_LUA}
dismiss(ARGV[1])
`;

/**
 * KEYS: those of `mailboxKeysOf`. ARGV: capacity, retention in ms.
 * Returns each contact and the µs of the last whisper to them, if that has not expired but precedes the oldest entry.
 */
const DISPLACED = `#!lua flags=no-writes
${LOG_LUA}
if redis.call('XLEN', stream) < ARGV[1] / 2 then return {} end
local oldest = parseCursor(redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1][1])
local since = ARGV[2] == '0' and 0 or now - ARGV[2]
return redis.call('ZRANGE', KEYS[6], digits(since * 1000), digits(oldest * 1000 + 999), 'BYSCORE', 'WITHSCORES')
`;

/** KEYS: those of `mailboxKeysOf`. ARGV: a contact. A set that this empties loses its expiry, so the hash must too. */
const FORGET_CONTACT = `#!lua flags=allow-oom
if redis.call('ZREM', KEYS[6], ARGV[1]) == 1 then redis.call('HDEL', KEYS[1], 'contactsExpiry') end
`;

/** ARGV: the sender. Returns a reason code, or nil. */
const CHECK_CONTACT = `#!lua flags=no-writes
${RULES_LUA}
if redis.call('HEXISTS', KEYS[1], 'name') == 0 then return 'missing' end
return refusesContact(ARGV[1]) and 'forbidden'
`;

export function neverConnected(): Refusal {
  return new Refusal('not_found', 'that player has never connected');
}

export function contactRefused(): Refusal {
  return new Refusal('forbidden', 'that player cannot be contacted');
}

/** Each player's log of whispers, with limits on how much of it each sender may fill. */
export class Mailboxes {
  readonly #redis: RedisConnection;
  readonly #keys: Keys;
  readonly #dismiss;
  readonly #checkContact;
  readonly #displaced;
  readonly #forgetContact;

  constructor(redis: RedisConnection, keys: Keys) {
    this.#redis = redis;
    this.#keys = keys;
    this.#dismiss = redis.script<null>(DISMISS);
    this.#checkContact = redis.script<'missing' | 'forbidden' | null>(CHECK_CONTACT);
    this.#displaced = redis.script<string[]>(DISPLACED);
    this.#forgetContact = redis.script<null>(FORGET_CONTACT);
  }

  /** Refuses as a whisper would be refused for its recipient's `contact` rule, or because they have never connected. */
  async requireContactable(player: string, from: string): Promise<void> {
    const reason = await this.#checkContact([this.#keys.player(player).key], [from]);
    if (reason) throw reason === 'missing' ? neverConnected() : contactRefused();
  }

  /** Those whom the player has whispered to, the most recent last. */
  contactsOf(player: string): Promise<string[]> {
    const [, , , , , contacts] = mailboxKeysOf(this.#keys.player(player));
    return this.#redis.send((client) => client.zrange(contacts, '0', '-1'));
  }

  async forgetContact(mailbox: Log, contact: string): Promise<void> {
    await this.#forgetContact(mailboxKeysOf(mailbox), [contact]);
  }

  /** The contacts whose last whisper from the player was pushed out by newer ones, each with its time in ms. */
  async displacedContacts(player: string, retention: Retention): Promise<[contact: string, at: number][]> {
    const keys = mailboxKeysOf(this.#keys.player(player));
    const flat = await this.#displaced(keys, [retention.history, retentionMs(retention)]);
    return flat.flatMap((contact, i) => (i % 2 ? [] : [[contact, Math.floor(Number(flat[i + 1]) / 1000)]]));
  }

  /** Stops an author's unread whispers from counting towards the limits of their contacts' mailboxes. */
  async dismissAuthor(author: string): Promise<void> {
    await forEachChunked(await this.contactsOf(author), (to) =>
      this.#dismiss(mailboxKeysOf(this.#keys.player(to)), [author]),
    );
  }
}
