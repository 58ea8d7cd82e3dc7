import { type MessageKind, Refusal } from '@earshot/protocol';
import type { Keys, Log } from '../keys.ts';
import type { Leases } from '../processes/leases.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { AUTHOR_ONLY, type Origin, originOf } from './entries.ts';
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
import { type Appended, appendedNotice } from './notices.ts';
import { type Retention, retentionMs } from './retention.ts';
import {
  keysOfWhisper,
  type RecipientPart,
  type SenderPart,
  WHISPER,
  type WhisperJob,
  type WhisperReply,
  type Written,
} from './whisper-script.ts';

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

/** `isRepeat` means that the key had sent a message before, whose result this is. */
export type WhisperResult = { result: StoredResult } & (
  | { isRepeat: true }
  | { isRepeat: false; isNewContact: boolean }
);

/** The gateway that this process is. Entries for its players reach it through these calls, and are not published. */
interface LocalMailboxes {
  readonly gateway: string;
  take(player: string, notice: Appended): void;
  /** The player's mailbox may have an entry that `take` was not given. */
  check(player: string): void;
}

type Done = Exclude<WhisperReply, string>;

interface Posted {
  record: IdempotencyRecord;
  gateway: string | false;
}

const REFUSALS = {
  missing: neverConnected,
  forbidden: contactRefused,
  full: () => new Refusal('full', 'that player has too many unread whispers'),
};

/** Writes whispers. Outside a Cluster, one job checks the key and writes both copies. */
export class Whispers {
  local: LocalMailboxes | undefined;
  readonly #redis: RedisConnection;
  readonly #keys: Keys;
  readonly #lossDetector: LossDetector;
  readonly #idempotency: Idempotency;
  readonly #leases: Leases;
  readonly #whisper;
  /** The logs for which a job in flight verifies the last cursor written. */
  readonly #verifying = new Set<string>();

  constructor(
    redis: RedisConnection,
    keys: Keys,
    lossDetector: LossDetector,
    idempotency: Idempotency,
    leases: Leases,
  ) {
    this.#redis = redis;
    this.#keys = keys;
    this.#lossDetector = lossDetector;
    this.#idempotency = idempotency;
    this.#leases = leases;
    this.#whisper = redis.batched<WhisperJob, WhisperReply>(WHISPER, keysOfWhisper);
  }

  /** Writes only the recipient's copy, or refuses it. The record has no cursor if a block or a rule dropped it. */
  async post(whisper: NewWhisper, retention: Retention): Promise<IdempotencyRecord> {
    return (await this.#post(whisper, retention)).record;
  }

  /** Writes the recipient's copy and then the sender's, in `own`, so a stored result means that both have the whisper. */
  async send(own: Log, whisper: NewWhisper, retention: Retention): Promise<WhisperResult> {
    if (this.#redis.slots) return this.#sendInSteps(own, whisper, retention);
    const { id, to, author, key } = whisper;
    const theirs = this.#keys.player(to);
    const sender = this.#senderPart(own, whisper, false);
    if (key !== undefined) sender.push(...pointerKeysOf(own, key));
    const reply = await this.#run(whisper, id, retention, this.#recipientPart(theirs, whisper, undefined), sender);
    // What exists may be only a pointer to a record that was never written.
    if (reply === 'known') return this.#sendInSteps(own, whisper, retention);
    const [gateway, , , isNewContact] = reply;
    const result = { id, online: gateway !== false };
    if (gateway && gateway !== this.local?.gateway && !(await this.#leases.isLive(gateway))) {
      result.online = false;
      if (key !== undefined) await this.#idempotency.save(author!, key, result, (reply[2] || [])[1]);
    }
    return { result, isRepeat: false, isNewContact };
  }

  async #sendInSteps(own: Log, whisper: NewWhisper, retention: Retention): Promise<WhisperResult> {
    const { author, key } = whisper;
    const earlier = key === undefined ? undefined : await this.#idempotency.lookUp(author!, key);
    if (earlier) return { result: earlier.result, isRepeat: true };
    const { record, gateway } = await this.#post(whisper, retention);
    const result = { id: record.result.id, online: gateway !== false && (await this.#leases.isLive(gateway)) };
    const reply = await this.#run(whisper, result.id, retention, false, this.#senderPart(own, whisper, result.online));
    return reply === 'known' ? { result, isRepeat: true } : { result, isRepeat: false, isNewContact: reply[3] };
  }

  /** Keeps a record of the key beside the recipient's copy, so that a retry finds it whatever else was written. */
  async #post(whisper: NewWhisper, retention: Retention): Promise<Posted> {
    const { id, to, key } = whisper;
    const log = this.#keys.player(to);
    const part = this.#recipientPart(log, whisper, to === whisper.author ? undefined : key);
    const [gateway, theirs] = (await this.#run(whisper, id, retention, part, false)) as Done;
    if (typeof theirs !== 'string') return { record: { result: { id }, cursor: theirs ? theirs[1] : '' }, gateway };
    const record = parseIdempotencyRecord(theirs);
    // The process that wrote the original may have missed Redis's reply, and so would not verify it.
    this.#lossDetector.saw(log, record.cursor);
    return { record, gateway };
  }

  /** A shadow-muted sender, and one who whispers to themselves, get the usual answer without a second copy. */
  #recipientPart(log: Log, { to, author = '', kind, authorOnly }: NewWhisper, key: string | undefined): RecipientPart {
    const recordKey = key === undefined ? '' : idempotencyKey(log, author, key);
    const action = to === author ? 'exists' : authorOnly ? 'contact' : 'post';
    return [log.key, this.#cursorToVerify(log), recordKey, action, originOf(kind)];
  }

  #senderPart(log: Log, { to, author, key, authorOnly }: NewWhisper, isOnline: boolean): SenderPart {
    const recordKey = key === undefined ? '' : idempotencyKey(log, author!, key);
    return [log.key, this.#cursorToVerify(log), recordKey, to, authorOnly ? AUTHOR_ONLY : '', isOnline];
  }

  /** Verifying is costly once the log has moved on, so of the jobs in flight for a log, only the first does it. */
  #cursorToVerify(log: Log): string {
    const cursor = this.#verifying.has(log.key) ? undefined : this.#lossDetector.lastWritten(log);
    if (cursor) this.#verifying.add(log.key);
    return cursor ?? '';
  }

  #run(
    whisper: NewWhisper,
    id: string,
    retention: Retention,
    recipient: RecipientPart | false,
    sender: SenderPart | false,
  ): Promise<Done | 'known'> {
    const { to, author = '', typed = '' } = whisper;
    const event = whisper.eventWith(id);
    const writer = this.local?.gateway ?? '';
    const job: WhisperJob = [
      retention.history,
      retentionMs(retention),
      writer,
      id,
      event,
      author,
      typed,
      recipient,
      sender,
    ];
    const onSettled = (): void => {
      for (const part of [recipient, sender]) if (part && part[1] !== '') this.#verifying.delete(part[0]);
    };
    const onReply = (reply: WhisperReply): Done | 'known' => {
      onSettled();
      if (reply === 'known') return reply;
      if (typeof reply === 'string') throw REFUSALS[reply]();
      const [, theirs, own] = reply;
      if (recipient && typeof theirs === 'object') this.#wrote(to, recipient, theirs, event, recipient[4], author);
      if (sender && own) this.#wrote(author, sender, own, sender[4] + event, 'own', author);
      return reply;
    };
    const onFailure = (error: unknown): never => {
      onSettled();
      // The job may have run all the same.
      for (const player of [to, author]) this.local?.check(player);
      throw error;
    };
    const [key] = (recipient || sender) as RecipientPart | SenderPart;
    return this.#redis.replicas.forMessage(key, () => this.#whisper(job).then(onReply, onFailure));
  }

  #wrote(
    player: string,
    [key, lastWritten]: RecipientPart | SenderPart,
    [follows, cursor, rev]: Written,
    event: string,
    origin: Origin,
    author: string,
  ): void {
    this.#lossDetector.wrote({ key, channel: 'whisper' }, cursor, lastWritten, follows);
    if (rev) this.local!.take(player, appendedNotice(follows, Number(rev), event, [cursor, origin, author]));
  }
}
