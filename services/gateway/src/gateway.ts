import type { AddressInfo } from 'node:net';
import { isSpokenInScene, type Settings } from '@earshot/protocol';
import type { Store } from '@earshot/store';
import { Friendships } from '@earshot/store/friends/friendships';
import { GATEWAY_RPC } from '@earshot/store/processes/gateway-rpc';
import { webhookEmitter } from '@earshot/store/webhooks/emit';
import type { FastifyPluginAsync } from 'fastify';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import { blockHandlers } from './chat/blocks.ts';
import { ChannelChat } from './chat/channel-chat.ts';
import { historyHandlers } from './chat/history.ts';
import { Hook } from './chat/hook.ts';
import { Invitations } from './chat/invitations.ts';
import { LocalChat } from './chat/local-chat.ts';
import { LocalFanout } from './chat/local-fanout.ts';
import { Memberships } from './chat/memberships.ts';
import { Policy } from './chat/policy.ts';
import { RecentLocalMessages } from './chat/recent-local-messages.ts';
import { Revisions } from './chat/revisions.ts';
import { Rooms } from './chat/rooms.ts';
import type { OnMessageSent } from './chat/send-result.ts';
import { Teams } from './chat/teams.ts';
import { typingHandlers } from './chat/typing.ts';
import { Whispers } from './chat/whispers.ts';
import { logUnlessUnavailable } from './errors.ts';
import { addGauge } from './gauge.ts';
import { LoadStats } from './introspection/load-stats.ts';
import { occupancyQueries } from './introspection/occupancy.ts';
import { WebhookEmitter } from './introspection/webhook-emitter.ts';
import { Subscriptions } from './logs/subscriptions.ts';
import { Metrics } from './metrics.ts';
import { LiveFilter } from './moderation/live-filter.ts';
import { localEvidenceQueries } from './moderation/local-evidence.ts';
import { Reporting } from './moderation/reporting.ts';
import { Dispatcher } from './sessions/dispatcher.ts';
import type { Handlers } from './sessions/handlers.ts';
import { HookQueues } from './sessions/hook-queues.ts';
import { Lease } from './sessions/lease.ts';
import { PresenceReleaser } from './sessions/presence-releaser.ts';
import { RecordSync } from './sessions/record-sync.ts';
import { Sessions } from './sessions/sessions.ts';
import { SignIn } from './sessions/sign-in.ts';
import { tokenVerifier } from './sessions/tokens.ts';
import { Conversations } from './social/conversations.ts';
import { Friends } from './social/friends.ts';
import { markReadHandler } from './social/mark-read.ts';
import { buildApp } from './transport/app.ts';
import { BatchingDelay } from './transport/batching-delay.ts';
import { Connections } from './transport/connections.ts';
import { Flusher } from './transport/flusher.ts';
import { Inbox } from './transport/inbox.ts';
import { buildWorld, buildWorldOps } from './world.ts';

export interface GatewayOptions {
  settings: Settings;
  store: Store;
  logger: Logger;
  metrics: Registry;
  /** More routes on the gateway's port, such as the playground. */
  routes?: FastifyPluginAsync | undefined;
}

export interface Gateway {
  port: number;
  /** Turns unready, sends the players away over a few seconds, and stops. The store stays open. */
  close(): Promise<void>;
}

/** Builds each part after those that it uses. Session listeners are called in this same order. */
export async function startGateway({
  settings,
  store,
  logger,
  metrics: registry,
  routes,
}: GatewayOptions): Promise<Gateway> {
  const { limits, delivery } = settings;
  const verifyToken = await tokenVerifier(settings.tokens, logger);
  const metrics = new Metrics(registry);
  const inbox = new Inbox();
  const delay = new BatchingDelay(delivery.maxDelayMs, () => performance.eventLoopUtilization().idle);
  const flusher = new Flusher(delay, inbox, metrics);

  const sessions = new Sessions();
  const invitations = new Invitations(sessions);
  const subscriptions = new Subscriptions(store, sessions, metrics, logger);
  const records = new RecordSync(store, sessions, subscriptions, logger);
  const signIn = new SignIn(store, sessions, records, subscriptions, verifyToken, limits.signIn, logger);
  const releaser = new PresenceReleaser(store, sessions, logger);
  const webhooks = new WebhookEmitter(store, sessions, logger);
  const lease = new Lease(store, logger, webhooks.wentOffline);

  const world = buildWorld(store, sessions, subscriptions, flusher, metrics, logger);
  const filter = new LiveFilter(store);
  const hook = new Hook(settings, world.occupants, logger);
  const policy = new Policy(settings, filter, hook);
  const onMessageSent: OnMessageSent = (message, cursor) => {
    metrics.messages++;
    webhooks.messageSent(message, cursor);
  };
  const recentMessages = new RecentLocalMessages(limits.reportBytes);
  const fanout = new LocalFanout(store, sessions, world.areas, world.lines, flusher.queues, recentMessages, metrics);
  const worldOps = buildWorldOps(store, sessions, world, policy, fanout, onMessageSent, logger);

  const localChat = new LocalChat(store, sessions, world.occupants, policy, fanout, recentMessages, onMessageSent);
  const channelChat = new ChannelChat(store, subscriptions, policy, onMessageSent);
  const whispers = new Whispers(store, subscriptions, policy, limits.whisperBytes, onMessageSent);
  const memberships = new Memberships(store, subscriptions, policy);
  const teams = new Teams(store, records, subscriptions, memberships, invitations, policy, settings.playerTeams);
  const friendships = new Friendships(store, webhookEmitter(store, logger));
  const friends = new Friends(store, sessions, friendships, policy, logger);
  const reporting = new Reporting(store, policy, recentMessages, logger);
  const conversations = new Conversations(store, subscriptions);
  const loadStats = new LoadStats(metrics);

  // The compiler refuses this table if an op of the protocol is missing from it.
  const handlers: Handlers = {
    ping: () => {},
    refresh: (session, op) => signIn.refresh(session, op),
    confirm: (session, { cursor }) => subscriptions.mailboxOf(session).confirm(session, cursor),
    say: (session, op) => (isSpokenInScene(op.channel) ? localChat.say(session, op) : channelChat.say(session, op)),
    whisper: (session, op) => whispers.whisper(session, op),
    report: (session, op) => reporting.report(session, op),
    conversations: (session, op) => conversations.list(session, op),
    markRead: markReadHandler(store, subscriptions),
    ...memberships.handlers,
    ...new Revisions(store, subscriptions, policy, limits.whisperBytes, logger).handlers,
    ...typingHandlers(store, subscriptions),
    ...teams.handlers,
    ...new Rooms(store, memberships, policy, settings.playerRooms).handlers,
    ...historyHandlers(store, subscriptions),
    ...blockHandlers(store, sessions, records, invitations, friendships, limits.blocks),
    ...friends.handlers,
    ...worldOps.handlers,
  };
  store.rpc.serve(GATEWAY_RPC, {
    ...occupancyQueries(sessions, subscriptions, world.occupants, world.views),
    ...localEvidenceQueries(sessions, recentMessages),
    status: () => loadStats.status(sessions),
    tryFilter: (text) => filter.trial(text),
  });

  const hookQueues = new HookQueues(sessions, hook.ops, (session, op) => localChat.saveOrigin(session, op));
  const dispatcher = new Dispatcher(handlers, hookQueues, sessions, signIn, records, limits.ops, metrics, logger);
  const connections = new Connections(settings, {
    inbox,
    flusher,
    outboxBytes: delivery.outboxBytes,
    run: (connection, frame, binary) => dispatcher.run(connection, frame, binary),
    pongReceived(connection, payload) {
      const session = sessions.of(connection);
      if (session) subscriptions.confirmByPong(session, payload);
    },
    closing: (_connection, code) => metrics.closed(code),
    ended: (connection) => sessions.end(connection),
  });
  addGauge(registry, 'connections', 'Open connections', () => connections.size);
  addGauge(registry, 'outbox_bytes', 'Bytes that wait for clients', () => connections.backlog());
  addGauge(registry, 'subscriptions', 'Redis topics that this process follows', () => store.bus.size);
  addGauge(registry, 'redis_up', '1 while Redis answers commands and delivers subscriptions', () =>
    Number(store.bus.healthy),
  );

  const app = await buildApp(settings, connections, () => store.bus.healthy && !connections.draining, routes);
  const expiry = setInterval(() => recentMessages.forgetOld(Date.now()), 60_000);
  const close = async (): Promise<void> => {
    worldOps.beginStopping();
    await connections.drain();
    await app.close();
    clearInterval(expiry);
    for (const part of [filter, loadStats, subscriptions, records]) part.close();
    await worldOps.close();
    await world.close();
    await friends.close();
    await releaser.close();
    await lease.end().catch(logUnlessUnavailable(logger, 'could not end the lease'));
    await webhooks.close();
  };
  try {
    await Promise.all([lease.start(), subscriptions.open(), filter.start(), world.start(), webhooks.start()]);
    await app.listen({ host: settings.host, port: settings.port, backlog: 8192 });
  } catch (error) {
    await close();
    throw error;
  }
  const { port } = app.server.address() as AddressInfo;
  logger.info({ gateway: store.ids.nodeId, host: settings.host, port }, 'the gateway is listening');
  return { port, close };
}
