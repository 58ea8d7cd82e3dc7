import type { RedisConnection } from '../redis/connection.ts';
import type { Origin } from './entries.ts';
import type { LossDetector } from './loss-detector.ts';
import { type Appended, appendedNotice } from './notices.ts';
import {
  keysOfWhisper,
  type RecipientPart,
  type SenderPart,
  WHISPER,
  type WhisperDone,
  type WhisperJob,
  type WhisperReply,
  type Written,
} from './whisper-script.ts';

/** The gateway that this process is. Entries for its players reach it through these calls, and are not published. */
export interface LocalMailboxes {
  readonly gateway: string;
  take(player: string, notice: Appended): void;
  /** The player's mailbox may have an entry that `take` was not given. */
  check(player: string): void;
}

type Part = RecipientPart | SenderPart;

/** Runs jobs of the whisper script, and passes their new entries on to the loss detector and the local mailboxes. */
export class WhisperWriter {
  local: LocalMailboxes | undefined;
  readonly #redis: RedisConnection;
  readonly #lossDetector: LossDetector;
  readonly #whisper;

  constructor(redis: RedisConnection, lossDetector: LossDetector) {
    this.#redis = redis;
    this.#lossDetector = lossDetector;
    this.#whisper = redis.batched<WhisperJob, WhisperReply>(WHISPER, keysOfWhisper);
  }

  /** Fills in each part's `lastWritten`. */
  write(job: WhisperJob, to: string): Promise<WhisperReply> {
    const { 5: author, 7: recipient, 8: sender } = job;
    return this.#redis.replicas.forMessage(((recipient || sender) as Part)[0], () => {
      if (recipient) recipient[1] = this.#lossDetector.takeLastWritten(recipient[0]);
      if (sender) sender[1] = this.#lossDetector.takeLastWritten(sender[0]);
      return this.#whisper(job).then(
        (reply) => {
          this.#finish(job, to, typeof reply === 'string' ? undefined : reply);
          return reply;
        },
        (error) => {
          this.#finish(job, to, undefined);
          // The job may have run all the same.
          this.local?.check(to);
          this.local?.check(author);
          throw error;
        },
      );
    });
  }

  #finish(job: WhisperJob, to: string, done: WhisperDone | undefined): void {
    const { 4: start, 5: author, 7: recipient, 8: sender } = job;
    if (recipient) this.#finishPart(to, recipient, done?.[1], start, recipient[4], author);
    if (sender) this.#finishPart(author, sender, done?.[2], sender[4] + start, 'own', author);
  }

  #finishPart(
    player: string,
    { 0: key, 1: lastWritten }: Part,
    written: Written | string | false | undefined,
    start: string,
    origin: Origin,
    author: string,
  ): void {
    if (typeof written !== 'object') {
      this.#lossDetector.returnLastWritten(key);
      return;
    }
    const { 0: follows, 1: cursor, 2: rev } = written;
    this.#lossDetector.wrote({ key, channel: 'whisper' }, cursor, lastWritten, follows);
    if (rev) this.local!.take(player, appendedNotice(follows, Number(rev), start, [cursor, origin, author]));
  }
}
