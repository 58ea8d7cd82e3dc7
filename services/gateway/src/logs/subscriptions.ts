import { allowsChannel, CURSOR, compareCursors, Refusal } from '@earshot/protocol';
import type { PlayerRecord, Store } from '@earshot/store';
import type { Logger } from 'pino';
import { logUnlessUnavailable } from '../errors.ts';
import type { Metrics } from '../metrics.ts';
import type { Session, SessionListener } from '../sessions/session.ts';
import type { SessionLogs } from '../sessions/session-logs.ts';
import type { SessionMap } from '../sessions/session-map.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { ChannelFeed } from './channel-feed.ts';
import type { Feed } from './feed.ts';
import type { FeedOwner } from './feed-owner.ts';
import { Feeds } from './feeds.ts';
import type { Mailbox } from './mailbox.ts';
import { Subscription } from './subscription.ts';

/** Which logs each session is subscribed to. The rosters in Redis decide, and this keeps in step with them. */
export class Subscriptions implements SessionLogs, SessionListener, FeedOwner {
  readonly #store: Store;
  readonly #logger: Logger;
  readonly #feeds: Feeds;
  /** The mailbox's comes first. */
  readonly #bySession: SessionMap<Subscription[]>;
  /** Most ops look at the mailbox, and reaching it through `#bySession` would cost three more cache misses. */
  readonly #mailboxes: SessionMap<Mailbox>;
  /** The channels that a player belongs to, but may not be in under their rules. */
  readonly #withheld: SessionMap<Set<string>>;
  readonly #recordListeners: ((session: Session) => Promise<void>)[] = [];
  readonly #channelListeners: ((session: Session) => void)[] = [];

  constructor(store: Store, sessions: Sessions, metrics: Metrics, logger: Logger) {
    this.#store = store;
    this.#logger = logger;
    this.#feeds = new Feeds(this, store, metrics, logger);
    this.#bySession = sessions.createMap();
    this.#mailboxes = sessions.createMap();
    this.#withheld = sessions.createMap();
    sessions.addListener(this);
  }

  open(): Promise<void> {
    return this.#feeds.start();
  }

  close(): void {
    this.#feeds.close();
  }

  /** The session's subscriptions to channels, oldest first. */
  channelsOf(session: Session): Subscription<ChannelFeed>[] {
    return this.#allOf(session).slice(1) as Subscription<ChannelFeed>[];
  }

  find(session: Session, channel: string): Subscription<ChannelFeed> | undefined {
    const found =
      channel === 'whisper' ? undefined : this.#allOf(session).find(({ feed }) => feed.log.channel === channel);
    return found as Subscription<ChannelFeed> | undefined;
  }

  /** The `team:` channel that the player joined last. */
  teamOf(session: Session): string | undefined {
    return this.#allOf(session).findLast(({ feed }) => feed.log.channel.startsWith('team:'))?.feed.log.channel;
  }

  /** The `team:` channels that Redis has confirmed the player to be in. */
  teamsOf(session: Session): string[] {
    const joined = this.channelsOf(session).filter(({ started }) => started);
    return joined.map(({ feed }) => feed.log.channel).filter((channel) => channel.startsWith('team:'));
  }

  /** The listener is called after a session has started or stopped receiving a channel. */
  onChannelsChanged(listener: (session: Session) => void): void {
    this.#channelListeners.push(listener);
  }

  mailboxOf(session: Session): Mailbox {
    return this.#mailboxes.get(session)!;
  }

  /** Throws `forbidden` for a non-member. Returns a promise only if the player has to be looked up first. */
  requireFeed(session: Session, channel: string): ChannelFeed | Promise<ChannelFeed> {
    const subscription = this.find(session, channel);
    return subscription?.started ? subscription.feed : this.#feedAfterRefresh(session, channel);
  }

  /** Subscribes a welcomed session to a channel that its player has joined. Idempotent. Returns where delivery starts. */
  async subscribe(session: Session, channel: string, from?: string): Promise<string | undefined> {
    const present = this.find(session, channel);
    if (present || !session.welcomed) return present?.checking ?? present?.feed.cursor;
    if (this.#withhold(session, channel)) return undefined;
    const subscription = this.#add(session, this.#feeds.channel(channel));
    subscription.checking = this.#checkMembership(subscription).then((head) => {
      subscription.checking = undefined;
      if (head === undefined || subscription.state === 'stopped') return undefined;
      session.outbox.send({ type: 'joined', channel, cursor: from ?? head });
      subscription.joinedAt = from ?? head;
      subscription.start(from ?? head);
      this.#channelsChanged(session);
      return from ?? head;
    });
    return subscription.checking;
  }

  /** Sends `left`, if the player had been told of joining. */
  unsubscribe(subscription: Subscription): void {
    const { session, feed, started } = subscription;
    if (subscription.state === 'stopped') return;
    this.#bySession.set(
      session,
      this.#allOf(session).filter((other) => other !== subscription),
    );
    this.#feeds.stop(subscription);
    this.#checkType(session, feed.log.channel);
    if (!started) return;
    session.outbox.send({ type: 'left', channel: feed.log.channel });
    this.#channelsChanged(session);
  }

  /** The client's socket has read its whispers up to the cursor that a ping carried. */
  confirmByPong(session: Session, payload: string): void {
    if (!session.confirmsByOp && CURSOR.test(payload)) this.mailboxOf(session).confirm(session, payload);
  }

  subscribeToRecord(session: Session): Mailbox {
    const { feed } = this.#add(session, this.#feeds.mailbox(session.id));
    this.#mailboxes.set(session, feed);
    return feed;
  }

  recordFeedOf(session: Session): Mailbox {
    return this.mailboxOf(session);
  }

  onRecordChanged(listener: (session: Session) => Promise<void>): void {
    this.#recordListeners.push(listener);
  }

  async recordChanged(session: Session): Promise<void> {
    for (const listener of this.#recordListeners) await listener(session);
  }

  rereadRecord(session: Session): Promise<void> {
    const mailbox = this.mailboxOf(session);
    mailbox.markStale();
    return mailbox.check().catch(logUnlessUnavailable(this.#logger, 'could not read a player’s channels again'));
  }

  async start(
    session: Session,
    record: PlayerRecord,
    resume: Record<string, string>,
    welcome: (cursors: Record<string, string>) => void,
  ): Promise<void> {
    const mailbox = this.mailboxOf(session);
    const waitingAfter = mailbox.waitingAfter(session, record);
    const joined = [...record.channels.keys()].filter((channel) => this.#checkType(session, channel));
    const channels = (session.isServer ? joined : ['world', ...joined]).filter(
      (channel) => !this.#withhold(session, channel),
    );
    const heads = await Promise.all(
      channels.map((channel) => this.#checkMembership(this.#add(session, this.#feeds.channel(channel)))),
    );

    const isResuming = Object.keys(resume).length > 0;
    const joinedAt = (channel: string): string | undefined => record.channels.get(channel)?.cursor || undefined;
    const cursors: Record<string, string> = {};
    for (const { feed } of this.#allOf(session)) {
      const { channel } = feed.log;
      // A client that resumes has no cursor for a channel that it was added to while it was away.
      const resumed = resume[channel] ?? (isResuming ? joinedAt(channel) : undefined);
      cursors[channel] = resumed ?? heads[channels.indexOf(channel)] ?? waitingAfter;
    }
    welcome(cursors);
    for (const subscription of this.#allOf(session)) {
      const { channel } = subscription.feed.log;
      // A player who was removed and added again while away is not sent what was said in between.
      subscription.joinedAt = channel === 'world' ? undefined : (joinedAt(channel) ?? heads[channels.indexOf(channel)]);
      const cursor = subscription.historyStart ?? joinedAt(channel);
      const hasRejoined = cursor && resume[channel] && compareCursors(resume[channel], cursor) < 0;
      if (hasRejoined) session.outbox.send({ type: 'gap', channel, cursor });
      subscription.start(hasRejoined ? cursor : cursors[channel]!);
    }
    this.#channelsChanged(session);
    if (resume.whisper) mailbox.confirm(session, resume.whisper);
  }

  async recordRead(session: Session, { channels }: PlayerRecord): Promise<void> {
    // An empty cursor means that the player is still being added. A type may have left the settings since they joined.
    const joined = [...channels].filter(([channel, { cursor }]) => cursor !== '' && this.#checkType(session, channel));
    await Promise.all(joined.map(([channel, { cursor }]) => this.subscribe(session, channel, cursor)));
  }

  /** A channel that is allowed again starts at its head, so nothing is replayed from the time in between. */
  restrictionsChanged(session: Session): void {
    if (!session.welcomed) return;
    for (const subscription of this.channelsOf(session)) {
      if (this.#withhold(session, subscription.feed.log.channel)) this.unsubscribe(subscription);
    }
    const withheld = this.#withheld.get(session);
    for (const channel of withheld ?? []) {
      if (!allowsChannel(session.player.rules, channel)) continue;
      withheld!.delete(channel);
      if (!this.#checkType(session, channel)) continue;
      this.subscribe(session, channel).catch((error) => {
        logUnlessUnavailable(this.#logger, 'could not subscribe to a channel')(error);
        // Reading the record again calls this method again.
        withheld!.add(channel);
        if (session.welcomed) this.mailboxOf(session).markStale();
      });
    }
  }

  ended(session: Session): void {
    for (const subscription of this.#allOf(session)) this.#feeds.stop(subscription);
  }

  /** Returns true, and remembers the channel for later, if the player's rules keep them out of it. */
  #withhold(session: Session, channel: string): boolean {
    if (allowsChannel(session.player.rules, channel)) return false;
    this.#withheld.set(session, (this.#withheld.get(session) ?? new Set<string>()).add(channel));
    return true;
  }

  /** Returns whether the channel's type exists. If not, the player's record is read again when a type is added. */
  #checkType(session: Session, channel: string): boolean {
    if (this.#store.channels.hasType(channel)) return true;
    const mailbox = this.#mailboxes.get(session);
    if (mailbox) mailbox.awaitsType = true;
    return false;
  }

  #channelsChanged(session: Session): void {
    for (const listener of this.#channelListeners) listener(session);
  }

  #allOf(session: Session): Subscription[] {
    return this.#bySession.get(session) ?? [];
  }

  #add<Kind extends Feed>(session: Session, feed: Kind): Subscription<Kind> {
    const subscription = new Subscription(feed, session);
    // Not `push`, which would reserve room for sixteen more in each session.
    this.#bySession.set(session, this.#allOf(session).concat(subscription));
    return subscription;
  }

  /** Returns the channel's head. If the player is no member, it unsubscribes them and returns undefined. */
  async #checkMembership(subscription: Subscription<ChannelFeed>): Promise<string | undefined> {
    const { feed, session } = subscription;
    const { channel } = feed.log;
    if (channel === 'world') return feed.cursor;
    try {
      await feed.subscribed;
      const state = await this.#store.channels.inspect(channel, [session.id]);
      feed.openFrom(state);
      subscription.memberAt = state.asOf;
      const isMember = state.belongs[0] && subscription.removedAt <= state.asOf;
      if (isMember) return subscription.state === 'stopped' ? undefined : state.head;
      this.unsubscribe(subscription);
      await this.#store.rosters.memberships.forget(channel, session.id, state.asOf);
      return undefined;
    } catch (error) {
      this.unsubscribe(subscription);
      throw error;
    }
  }

  /** The player may have been added a moment ago, with the notice still on its way. */
  async #feedAfterRefresh(session: Session, channel: string): Promise<ChannelFeed> {
    await this.#store.channels.requireType(channel);
    if (channel !== 'world') await this.mailboxOf(session).check();
    await this.find(session, channel)?.checking;
    const subscription = this.find(session, channel);
    if (!subscription?.started) throw new Refusal('forbidden', `you are not in ${channel}`);
    return subscription.feed;
  }
}
