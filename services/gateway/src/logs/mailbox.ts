import { type ChannelSettings, compareCursors, START_CURSOR, sequenceOf } from '@earshot/protocol';
import { deviceOf, type PlayerRecord, type Relayed, type Spent, type Store } from '@earshot/store';
import type { Logger } from 'pino';
import { logUnlessUnavailable } from '../errors.ts';
import type { Metrics } from '../metrics.ts';
import type { Session } from '../sessions/session.ts';
import type { Batch } from './batch.ts';
import { Feed } from './feed.ts';
import type { FeedOwner } from './feed-owner.ts';
import type { Subscription } from './subscription.ts';

/** How far one device has come in the mailbox. */
interface Progress {
  /** The last whisper that the client is known to have read. */
  delivered: string;
  /** The last entry that the client was sent, and the last that was sent or hidden from it. */
  shown: string;
  passed: string;
}

/** The feed of one player's whispers. Changes to the player's record are announced on it too. */
export class Mailbox extends Feed<Subscription> implements Progress {
  readonly #owner: FeedOwner;
  // The main device's progress is held here, which saves most players an object.
  delivered = START_CURSOR;
  shown = START_CURSOR;
  passed = START_CURSOR;
  /** Set once the player is found to belong to a channel whose type this gateway does not know. */
  awaitsType = false;
  #companions: WeakMap<Session, Progress> | undefined;
  /** The last whisper that any device is known to have read. */
  #furthest = START_CURSOR;

  constructor(player: string, owner: FeedOwner, store: Store, metrics: Metrics, logger: Logger) {
    super(store.keys.player(player), store, metrics, logger);
    this.#owner = owner;
  }

  get settings(): ChannelSettings {
    return this.store.channels.types.whisper;
  }

  /** How many entries follow the last one that any device is known to have read. */
  get unconfirmed(): number {
    return sequenceOf(this.cursor) - sequenceOf(this.#furthest);
  }

  /** Returns the cursor after which whispers wait for this session's device. */
  waitingAfter(session: Session, record: PlayerRecord): string {
    const { delivered } = deviceOf(record, session.companion) ?? record;
    this.#furthest = record.delivered;
    this.#progressOf(session).delivered = delivered;
    return delivered;
  }

  /** A whisper counts as read only when the client says so; until then it waits for its device's next connection. */
  override sent(session: Session, batch: Batch): void {
    const progress = this.#progressOf(session);
    const shown = batch.lastShownTo(session);
    progress.passed = later(progress.passed, batch.last);
    if (shown === undefined) {
      this.confirm(session, progress.delivered);
    } else {
      progress.shown = later(progress.shown, shown);
      if (!session.confirmsByOp) session.connection.askToConfirm(batch.last, this.#isFilling);
    }
  }

  /** The client has read up to this cursor. It cannot confirm what was hidden from it, so that counts as read too. */
  confirm(session: Session, cursor: string): void {
    if (compareCursors(cursor, this.cursor) > 0) return;
    const progress = this.#progressOf(session);
    const read = compareCursors(cursor, progress.shown) >= 0 ? later(cursor, progress.passed) : cursor;
    if (compareCursors(read, progress.delivered) <= 0) return;
    progress.delivered = read;
    this.#furthest = later(this.#furthest, read);
    const { store, logger } = this;
    store.players
      .markDelivered(session.id, read, session.companion)
      .catch(logUnlessUnavailable(logger, 'could not mark whispers as read'));
  }

  protected override relay(notice: Relayed | Spent): void {
    for (const { session } of this.subscriptions) {
      if (notice.kind === 'spent') session.mergeLimits(notice.refillTimes);
      else if (isFor(session, notice)) session.outbox.push(eventFor(session, notice));
    }
  }

  protected async refresh(): Promise<void> {
    // There is a subscription for each of the player's connections to this gateway.
    for (const { session } of [...this.subscriptions]) if (session.welcomed) await this.#owner.recordChanged(session);
  }

  protected isAheadOf(generation: number): boolean {
    return [...this.subscriptions].some(({ session }) => session.welcomed && session.generation! > generation);
  }

  protected notifyMembers(): void {}

  /** Unconfirmed entries take up the room of senders, of whom a stranger has a tenth of `history`. */
  get #isFilling(): boolean {
    return this.unconfirmed >= this.settings.history / 25;
  }

  #progressOf(session: Session): Progress {
    if (session.companion === undefined) return this;
    this.#companions ??= new WeakMap();
    if (!this.#companions.has(session))
      this.#companions.set(session, { delivered: START_CURSOR, shown: START_CURSOR, passed: START_CURSOR });
    return this.#companions.get(session)!;
  }
}

function isFor({ welcomed, generation, player }: Session, { except, from }: Relayed): boolean {
  return welcomed && generation !== except && (from === undefined || player.hears(from, false));
}

function eventFor({ player }: Session, { event, withoutText = event }: Relayed): Buffer {
  return player.rules.receive === 'text' ? event : withoutText;
}

function later(a: string, b: string): string {
  return compareCursors(a, b) >= 0 ? a : b;
}
