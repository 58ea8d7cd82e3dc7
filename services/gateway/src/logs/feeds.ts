import { isDeepStrictEqual } from 'node:util';
import { forEachChunked, type Store } from '@earshot/store';
import type { Logger } from 'pino';
import { logUnlessUnavailable } from '../errors.ts';
import type { Metrics } from '../metrics.ts';
import { ChannelFeed } from './channel-feed.ts';
import type { Feed } from './feed.ts';
import type { FeedOwner } from './feed-owner.ts';
import { Mailbox } from './mailbox.ts';
import type { Subscription } from './subscription.ts';

const POLL_EVERY_MS = 250;
/** Polling every channel takes at least 2 s, and every mailbox 4 s. With many feeds it takes longer, not more work. */
const CHANNEL_PACE = { roundMs: 2000, perSecond: 2000 };
const MAILBOX_PACE = { roundMs: 4000, perSecond: 200 };

/** This gateway's open feeds. A feed stays open while it has a subscription, and that of `world` always does. */
export class Feeds {
  readonly #owner: FeedOwner;
  readonly #store: Store;
  readonly #metrics: Metrics;
  readonly #logger: Logger;
  readonly #failed: (error: unknown) => void;
  readonly #channels = new Map<string, ChannelFeed>();
  readonly #mailboxes = new Map<string, Mailbox>();
  readonly #timers: NodeJS.Timeout[] = [];
  #closed = false;

  constructor(owner: FeedOwner, store: Store, metrics: Metrics, logger: Logger) {
    this.#owner = owner;
    this.#store = store;
    this.#metrics = metrics;
    this.#logger = logger;
    this.#failed = logUnlessUnavailable(logger, 'could not check a feed');
  }

  async start(): Promise<void> {
    this.#store.whispers.deliverTo({
      gateway: this.#store.ids.nodeId,
      take: (player, notice) => this.#mailboxes.get(player)?.take(notice),
      check: (player) => void this.#mailboxes.get(player)?.check().catch(this.#failed),
    });
    const world = this.channel('world');
    await world.subscribed;
    world.openFrom(await this.#store.channels.inspect('world'));
    this.#timers.push(this.#pollHeads(this.#channels, CHANNEL_PACE), this.#pollHeads(this.#mailboxes, MAILBOX_PACE));
    this.#watchTypes();
    this.#store.bus.onRestored(() => {
      const all: Feed[] = this.#closed ? [] : [...this.#channels.values(), ...this.#mailboxes.values()];
      void forEachChunked(all, (feed) => feed.check().catch(this.#failed));
    });
  }

  channel(id: string): ChannelFeed {
    const feed = this.#channels.get(id) ?? new ChannelFeed(id, this.#owner, this.#store, this.#metrics, this.#logger);
    this.#channels.set(id, feed);
    return feed;
  }

  mailbox(player: string): Mailbox {
    const feed =
      this.#mailboxes.get(player) ?? new Mailbox(player, this.#owner, this.#store, this.#metrics, this.#logger);
    this.#mailboxes.set(player, feed);
    return feed;
  }

  /** Stops a subscription, and closes its feed if that was the last. */
  stop(subscription: Subscription): void {
    const { feed, session } = subscription;
    if (subscription.state === 'stopped') return;
    subscription.stop();
    if (feed.subscriptions.size > 0 || feed.log.channel === 'world') return;
    if (feed instanceof Mailbox) this.#mailboxes.delete(session.id);
    else this.#channels.delete(feed.log.channel);
    feed.close();
  }

  close(): void {
    this.#closed = true;
    for (const timer of this.#timers) clearInterval(timer);
    for (const feed of this.#channels.values()) feed.close();
  }

  #watchTypes(): void {
    const { live, channels } = this.#store;
    let known = channels.types;
    live.onChange(() => {
      const [before, { types }] = [known, channels];
      if (this.#closed || isDeepStrictEqual(before, types)) return;
      known = types;
      for (const feed of [...this.#channels.values()]) feed.applyType();
      if (Object.keys(types).every((type) => Object.hasOwn(before, type))) return;
      // Players may already be members of channels of a new type, which were skipped until now.
      const mailboxes = [...this.#mailboxes.values()].filter(({ awaitsType }) => awaitsType);
      for (const mailbox of mailboxes) mailbox.markStale();
      void forEachChunked(mailboxes, (mailbox) => mailbox.check().catch(this.#failed));
    });
  }

  /** Checks each feed in turn against its log, which finds a last message whose notice was lost. */
  #pollHeads(feeds: Map<string, Feed>, { roundMs, perSecond }: typeof CHANNEL_PACE): NodeJS.Timeout {
    let round: string[] = [];
    let [beganAt, perTurn] = [0, 0];
    return setInterval(() => {
      if (round.length === 0 && performance.now() - beganAt >= roundMs) {
        [round, beganAt] = [[...feeds.keys()], performance.now()];
        perTurn = Math.ceil(POLL_EVERY_MS * Math.min(round.length / roundMs, perSecond / 1000));
      }
      for (const name of round.splice(-perTurn)) feeds.get(name)?.check().catch(this.#failed);
    }, POLL_EVERY_MS);
  }
}
