import { type ChannelSettings, compareCursors } from '@earshot/protocol';
import {
  type Log,
  type LogNotice,
  type MemberNotice,
  parseLogNotice,
  type Relayed,
  type Revisions,
  type Spent,
  type Store,
} from '@earshot/store';
import type { Logger } from 'pino';
import { logUnlessUnavailable } from '../errors.ts';
import type { Metrics } from '../metrics.ts';
import type { Session } from '../sessions/session.ts';
import { Batch } from './batch.ts';

const UNKNOWN_REV = -1;
/** Subscribers that come back together, as when a gateway has died, share what is read for them within this time. */
const SHARE_MS = 500;
const SHARED_PAGES = 256;

/** What a feed delivers to. */
export interface Subscriber {
  take(batch: Batch): void;
}

/**
 * This gateway's copy of one log's tail. It gives its subscribers every entry once and in order, or a gap: pub/sub only
 * carries entries, and whatever does not follow on from the last one is read from the log instead.
 */
export abstract class Feed<Member extends Subscriber = Subscriber> {
  readonly log: Log;
  protected readonly store: Store;
  readonly metrics: Metrics;
  readonly logger: Logger;
  readonly subscriptions: Set<Member> = new Set();
  /** Settles once Redis has confirmed the subscription. The log must be read after that, never before. */
  readonly subscribed: Promise<void>;
  /** The last entry given to subscribers. Empty until `open`. */
  cursor = '';
  /** The revision of the log's owner that this gateway's copies reflect. */
  rev = 0;
  /** Notices that came while the feed was opening or catching up. */
  #deferred: LogNotice[] | undefined = [];
  /** Set until the owner has been read again, whatever its revision. */
  #isStale = false;
  #catchingUp: Promise<void> | undefined;
  #nextCatchUp: Promise<void> | undefined;
  /** By the cursor that each follows. All were read up to the present `cursor`. */
  #pages: Map<string, Promise<Batch[]>> | undefined;

  abstract readonly settings: ChannelSettings;
  /** Reads the log's owner again: a channel's settings and members, or a player's record. */
  protected abstract refresh(): Promise<void>;
  /** `change` is undefined for an ephemeral notice, such as a member coming online. */
  protected abstract notifyMembers(notice: MemberNotice, change?: { rev: number; head: string }): void;
  /** Whether a session here is newer than Redis knows of, which means that Redis lost its sign-in. */
  protected abstract isAheadOf(generation: number): boolean;

  constructor(log: Log, store: Store, metrics: Metrics, logger: Logger) {
    this.log = log;
    this.store = store;
    this.metrics = metrics;
    this.logger = logger;
    this.subscribed = store.bus.subscribe(log.key, (payload) => this.take(parseLogNotice(payload)));
  }

  /** Whether the log is being read, as it is after each change to its owner. */
  get isCatchingUp(): boolean {
    return this.#catchingUp !== undefined;
  }

  /** Starts from a position that was read after subscribing. Only the first call counts. */
  open(cursor: string, rev: number): void {
    if (this.cursor !== '') return;
    this.cursor = cursor;
    this.rev = rev;
    this.#runDeferred();
  }

  /** The last cursor is verified again later, so that absent members learn if Redis loses it. */
  close(): void {
    const { bus, logs } = this.store;
    bus.unsubscribe(this.log.key);
    logs.verifyLater(this.log, this.cursor);
  }

  /** A lost last message has no successor to reveal it, so the tail is looked at from time to time. */
  async check(): Promise<void> {
    if (this.#deferred) return this.cursor === '' ? undefined : this.catchUp();
    const { head, rev, generation } = await this.store.logs.position(this.log);
    if (this.isAheadOf(generation)) this.rev = UNKNOWN_REV;
    if (head !== this.cursor || rev !== this.rev || this.#isStale) await this.catchUp();
  }

  /** Makes the next check read the log's owner again, and each later one too until that succeeds. */
  markStale(): void {
    this.#isStale = true;
  }

  /** Only a mailbox gets these notices. */
  protected relay(_notice: Relayed | Spent): void {}

  /** Called when a session has been sent a batch. */
  sent(_player: Session, _batch: Batch): void {}

  /**
   * Changes the log's owner in Redis. If that was the only change, `apply` makes it to this gateway's copy, and
   * nothing is read again; `apply` may return false to have it read after all.
   */
  async change(write: () => Promise<Revisions>, apply: () => boolean): Promise<void> {
    // The change's own notice may come before its reply, and would make the feed catch up.
    const isDeferring = !this.#deferred;
    this.#deferred ??= [];
    try {
      const { before, rev } = await write();
      if (!this.#catchingUp && before === this.rev && apply()) {
        this.rev = rev;
        return;
      }
    } finally {
      if (isDeferring && !this.#catchingUp) this.#runDeferred();
    }
    await this.check();
  }

  /** Resolves once the feed has all that the log held when this was called. Calls made meanwhile share one more round. */
  catchUp(): Promise<void> {
    if (!this.#catchingUp) {
      this.#catchingUp = this.#readToHead();
      return this.#catchingUp;
    }
    const again = (): Promise<void> => {
      this.#nextCatchUp = undefined;
      return this.#catchingUp ?? this.catchUp();
    };
    this.#nextCatchUp ??= this.#catchingUp.then(again, again);
    return this.#nextCatchUp;
  }

  /** The next page between `after` and the present `cursor`, behind a gap if some of that is gone. */
  page(after: string): Promise<Batch[]> {
    const shared = this.#pages?.get(after);
    if (shared) return shared;
    const reading = this.store.logs.read(this.log, this.settings, after, this.cursor).then((page) => {
      const entries = new Batch(this.log.channel, page);
      return page.follows === after ? [entries] : [Batch.gap(this.log.channel, page.follows), entries];
    });
    if (this.subscriptions.size > 1 && (this.#pages?.size ?? 0) < SHARED_PAGES) {
      const pages = (this.#pages ?? new Map()).set(after, reading);
      this.#pages = pages;
      setTimeout(() => pages.delete(after), SHARE_MS).unref();
    }
    return reading;
  }

  take(notice: LogNotice): void {
    if (this.#deferred) this.#deferred.push(notice);
    else if (!this.#apply(notice))
      this.catchUp().catch(logUnlessUnavailable(this.logger, 'could not catch up on a log'));
  }

  /** Returns false if the notice shows that something was missed. */
  #apply(notice: LogNotice): boolean {
    if (notice.kind === 'relayed' || notice.kind === 'spent') {
      this.relay(notice);
      return true;
    }
    if (notice.kind === 'passing') {
      this.notifyMembers(notice.member);
      return true;
    }
    if (notice.kind === 'changed') {
      if (notice.member) this.notifyMembers(notice.member, notice);
      if (notice.member && notice.before === this.rev) this.rev = notice.rev;
      return notice.rev <= this.rev;
    }
    // A newer rev means a missed change of members, and nothing may be delivered until that is known.
    if (notice.follows !== this.cursor || notice.rev > this.rev) return compareCursors(notice.last, this.cursor) <= 0;
    this.#deliver(new Batch(this.log.channel, notice));
    return true;
  }

  async #readToHead(): Promise<void> {
    const { logs } = this.store;
    this.#deferred ??= [];
    try {
      let stop = '';
      while (this.cursor !== stop) {
        const page = await logs.read(this.log, this.settings, this.cursor, stop);
        if (this.#isStale) this.rev = UNKNOWN_REV;
        this.#isStale = false;
        if (page.rev !== this.rev) {
          await this.refresh();
          this.rev = page.rev;
        }
        if (page.follows !== this.cursor) {
          await logs.verifyCursor(this.log, this.cursor);
          this.metrics.gaps++;
          this.#deliver(Batch.gap(this.log.channel, page.follows));
        }
        this.#deliver(new Batch(this.log.channel, page));
        stop ||= page.head;
      }
    } catch (error) {
      this.#deferred = [];
      throw error;
    } finally {
      this.#catchingUp = undefined;
      this.#runDeferred();
    }
  }

  #runDeferred(): void {
    const deferred = this.#deferred ?? [];
    this.#deferred = undefined;
    for (const notice of deferred) this.take(notice);
  }

  #deliver(batch: Batch): void {
    this.cursor = batch.last;
    this.#pages = undefined;
    for (const subscription of this.subscriptions) subscription.take(batch);
  }
}
