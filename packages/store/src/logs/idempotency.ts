import { hash } from 'node:crypto';
import { type Keys, keyPart, type Log } from '../keys.ts';
import type { RedisConnection } from '../redis/connection.ts';

export const IDEMPOTENCY_MS = 300_000;
/** A week, because an announcement's job may be retried much later. */
export const SYSTEM_IDEMPOTENCY_MS: number = 7 * 86_400_000;
/** A UUID fits. */
const MAX_KEY_NAME_LENGTH = 36;

/** The reply that the sender got, without the cursor. */
export interface StoredResult {
  id: string;
  online?: boolean;
}

export interface IdempotencyRecord {
  result: StoredResult;
  /** Empty for a local message. */
  cursor: string;
}

export function idempotencyKey(log: Log, author: string, key: string): string {
  return `${log.key}:receipt:${keyPart(author)}:${author === '' ? keyPart(key) : nameOf(key)}`;
}

/** Replaces a long key with its digest. `keyPart` escapes `#`, so no key can be mistaken for a digest. */
function nameOf(key: string): string {
  const part = keyPart(key);
  return part.length <= MAX_KEY_NAME_LENGTH ? part : `#${hash('sha256', part, 'base64url').slice(0, 22)}`;
}

export function parseIdempotencyRecord(stored: string): IdempotencyRecord {
  const space = stored.indexOf(' ');
  return { cursor: stored.slice(1, space), result: JSON.parse(stored.slice(space + 1)) };
}

/**
 * Makes a player's idempotency key apply across channels. Each record is written atomically with its message, in that
 * log's hash slot. Records of whispers and local messages are in the player's own slot. For other messages, a pointer
 * in the player's slot names the record's key.
 */
export class Idempotency {
  readonly #redis: RedisConnection;
  readonly #keys: Keys;

  constructor(redis: RedisConnection, keys: Keys) {
    this.#redis = redis;
    this.#keys = keys;
  }

  /** Returns the record if this key has already sent a message. Stores nothing. */
  async lookUp(player: string, key: string): Promise<IdempotencyRecord | undefined> {
    const log = this.#keys.player(player);
    const names = [idempotencyKey(log, player, key), ...pointerKeysOf(log, key)];
    const [own, pointed, pointedBefore] = await this.#read(names);
    const target = pointed || pointedBefore;
    const stored = own || (target && (await this.#read([target]))[0]);
    return stored ? parseIdempotencyRecord(stored) : undefined;
  }

  /** Points the key at a channel's log. Call it before appending the message. */
  async reserve(player: string, key: string, log: Log): Promise<void> {
    const pointer = this.#pointer(player, key);
    await this.#redis.command('SET', pointer, idempotencyKey(log, player, key), 'PX', `${IDEMPOTENCY_MS}`);
  }

  /** Undoes `reserve`, when the log has refused the message. */
  async release(player: string, key: string): Promise<void> {
    await this.#redis.send((client) => client.del(this.#pointer(player, key)));
  }

  /** Stores the record of a local message, which has no cursor, or corrects that of a whisper. */
  async save(player: string, key: string, result: StoredResult, cursor: string = ''): Promise<void> {
    const recordKey = idempotencyKey(this.#keys.player(player), player, key);
    await this.#redis.command('SET', recordKey, `=${cursor} ${JSON.stringify(result)}`, 'PX', `${IDEMPOTENCY_MS}`);
  }

  /** Reads a record first. A logged message's counts only once replicas have it; a local one's has no cursor. */
  #read(names: string[]): Promise<(string | null | false)[]> {
    return this.#redis.replicas.forRetry(
      names[0]!,
      () => this.#redis.command('MGET', ...names),
      ([stored]) => Boolean(stored && parseIdempotencyRecord(stored).cursor),
    );
  }

  #pointer(player: string, key: string): string {
    return pointerKeysOf(this.#keys.player(player), key)[0]!;
  }
}

/** Format 1 named a pointer by the whole key, however long, so a long key has a second place. */
export function pointerKeysOf(mailbox: Log, key: string): string[] {
  const name = nameOf(key);
  const pointer = `${mailbox.key}:key:${name}`;
  return name.startsWith('#') ? [pointer, `${mailbox.key}:key:${keyPart(key)}`] : [pointer];
}
