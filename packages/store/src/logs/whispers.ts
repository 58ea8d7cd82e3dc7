import { type MessageKind, Refusal } from '@earshot/protocol';
import type { Keys, Log } from '../keys.ts';
import type { Leases } from '../processes/leases.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { AUTHOR_ONLY, originOf } from './entries.ts';
import {
  type Idempotency,
  type IdempotencyRecord,
  idempotencyKey,
  parseIdempotencyRecord,
  pointerKeysOf,
  type StoredResult,
} from './idempotency.ts';
import type { LossDetector } from './loss-detector.ts';
import { contactRefused, neverConnected } from './mailboxes.ts';
import { type Retention, retentionMs } from './retention.ts';
import type { RecipientPart, SenderPart, WhisperDone, WhisperReply } from './whisper-script.ts';
import { type LocalMailboxes, WhisperWriter } from './whisper-writer.ts';

/** The fields are as in `NewEntry`. */
export interface NewWhisper {
  id: string;
  to: string;
  /** Encodes the event. A retry may have to keep the id of its first attempt, which reached only the recipient. */
  eventWith(id: string): string;
  author?: string | undefined;
  kind?: MessageKind | undefined;
  typed?: string | undefined;
  key?: string | undefined;
  authorOnly?: boolean;
}

type PlayerWhisper = NewWhisper & { author: string };

/** `isRepeat` means that the key had sent a message before, whose result this is. */
export type WhisperResult = { result: StoredResult } & (
  | { isRepeat: true }
  | { isRepeat: false; isNewContact: boolean }
);

/** Sends whispers. Outside a Cluster, one job checks the key and writes both copies. */
export class Whispers {
  readonly #isCluster: boolean;
  readonly #keys: Keys;
  readonly #lossDetector: LossDetector;
  readonly #idempotency: Idempotency;
  readonly #leases: Leases;
  readonly #writer: WhisperWriter;

  constructor(
    redis: RedisConnection,
    keys: Keys,
    lossDetector: LossDetector,
    idempotency: Idempotency,
    leases: Leases,
  ) {
    this.#isCluster = redis.slots !== undefined;
    this.#keys = keys;
    this.#lossDetector = lossDetector;
    this.#idempotency = idempotency;
    this.#leases = leases;
    this.#writer = new WhisperWriter(redis, lossDetector);
  }

  deliverTo(local: LocalMailboxes): void {
    this.#writer.local = local;
  }

  /** Writes only the recipient's copy, or refuses it. The record has no cursor if a block or a rule dropped it. */
  async post(whisper: NewWhisper, retention: Retention): Promise<IdempotencyRecord> {
    return (await this.#post(whisper, retention)).record;
  }

  /** Writes the recipient's copy and then the sender's, in `own`, so a stored result means that both have the whisper. */
  async send(own: Log, whisper: PlayerWhisper, retention: Retention): Promise<WhisperResult> {
    if (this.#isCluster) return this.#sendInSteps(own, whisper, retention);
    const { id, to, author, key } = whisper;
    const recipient = recipientPart(this.#keys.player(to), whisper, undefined);
    const sender = senderPart(own, whisper, false, key === undefined ? [] : pointerKeysOf(own, key));
    const reply = await this.#write(whisper, id, retention, recipient, sender);
    // What exists may be only a pointer to a record that was never written.
    if (reply === 'known') return this.#sendInSteps(own, whisper, retention);
    const { 0: gateway, 2: copy, 3: isNewContact } = doneOrThrow(reply);
    const result = { id, online: typeof gateway === 'boolean' ? gateway : await this.#leases.isLive(gateway) };
    // The script takes any gateway for a live one.
    if (gateway && !result.online && key !== undefined && copy)
      await this.#idempotency.save(author, key, result, copy[1]);
    return { result, isRepeat: false, isNewContact };
  }

  async #sendInSteps(own: Log, whisper: PlayerWhisper, retention: Retention): Promise<WhisperResult> {
    const { author, key } = whisper;
    const earlier = key === undefined ? undefined : await this.#idempotency.lookUp(author, key);
    if (earlier) return { result: earlier.result, isRepeat: true };
    const { record, gateway } = await this.#post(whisper, retention);
    const online = typeof gateway === 'boolean' ? gateway : await this.#leases.isLive(gateway);
    const result = { id: record.result.id, online };
    const reply = await this.#write(whisper, result.id, retention, false, senderPart(own, whisper, online, []));
    if (reply === 'known') return { result, isRepeat: true };
    return { result, isRepeat: false, isNewContact: doneOrThrow(reply)[3] };
  }

  /** Keeps a record of the key beside the recipient's copy, so that a retry finds it whatever else was written. */
  async #post(
    whisper: NewWhisper,
    retention: Retention,
  ): Promise<{ record: IdempotencyRecord; gateway: string | boolean }> {
    const { id, to, author, key } = whisper;
    const log = this.#keys.player(to);
    const recipient = recipientPart(log, whisper, to === author ? undefined : key);
    const [gateway, theirs] = doneOrThrow(await this.#write(whisper, id, retention, recipient, false));
    if (typeof theirs !== 'string') return { record: { result: { id }, cursor: theirs ? theirs[1] : '' }, gateway };
    const record = parseIdempotencyRecord(theirs);
    // The process that wrote the original may have missed Redis's reply, and so would not verify it.
    this.#lossDetector.saw(log, record.cursor);
    return { record, gateway };
  }

  #write(
    { to, eventWith, author = '', typed = '' }: NewWhisper,
    id: string,
    retention: Retention,
    recipient: RecipientPart | false,
    sender: SenderPart | false,
  ): Promise<WhisperReply> {
    const writer = this.#writer;
    const gateway = writer.local?.gateway ?? '';
    const start = eventWith(id).slice(0, -1);
    return writer.write(
      [retention.history, retentionMs(retention), gateway, id, start, author, typed, recipient, sender],
      to,
    );
  }
}

/** A shadow-muted sender, and one who whispers to themselves, get the usual answer without a second copy. */
function recipientPart(
  log: Log,
  { to, author = '', kind, authorOnly }: NewWhisper,
  key: string | undefined,
): RecipientPart {
  const recordKey = key === undefined ? '' : idempotencyKey(log, author, key);
  return [log.key, '', recordKey, to === author ? 'exists' : authorOnly ? 'contact' : 'post', originOf(kind)];
}

function senderPart(
  log: Log,
  { to, author, key, authorOnly }: PlayerWhisper,
  isOnline: boolean,
  pointers: string[],
): SenderPart {
  const recordKey = key === undefined ? '' : idempotencyKey(log, author, key);
  return [log.key, '', recordKey, to, authorOnly ? AUTHOR_ONLY : '', isOnline, ...pointers];
}

function doneOrThrow(reply: WhisperReply): WhisperDone {
  if (typeof reply !== 'string') return reply;
  if (reply === 'full') throw new Refusal('full', 'that player has too many unread whispers');
  throw reply === 'forbidden' ? contactRefused() : neverConnected();
}
