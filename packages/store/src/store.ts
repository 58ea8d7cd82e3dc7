import { Refusal, type Settings } from '@earshot/protocol';
import type { Logger } from 'pino';
import { Channels } from './channels/channels.ts';
import { MemberEvents } from './channels/member-events.ts';
import { Rosters } from './channels/rosters.ts';
import { Typing } from './channels/typing.ts';
import { Outlines } from './conversations/outlines.ts';
import { ReadMarkers } from './conversations/read-markers.ts';
import { FriendPresence } from './friends/friend-presence.ts';
import { Links } from './friends/links.ts';
import { Keys } from './keys.ts';
import { Idempotency } from './logs/idempotency.ts';
import { Logs } from './logs/logs.ts';
import { Mailboxes } from './logs/mailboxes.ts';
import { Revisions } from './logs/revisions.ts';
import { Whispers } from './logs/whispers.ts';
import { Migrator, NewerFormat } from './migrations.ts';
import { Names } from './players/names.ts';
import { Players } from './players/players.ts';
import { Presence } from './players/presence.ts';
import { Ids } from './processes/ids.ts';
import { Leases } from './processes/leases.ts';
import { OtherVersion, Processes } from './processes/processes.ts';
import { Rpc } from './processes/rpc.ts';
import { Bus } from './redis/bus.ts';
import { RedisConnection } from './redis/connection.ts';
import { checkDatabase } from './redis/database-check.ts';
import { checkRights } from './redis/rights.ts';
import { fileEntries } from './settings/file-rules.ts';
import { LiveSettings, SETTINGS_RPC } from './settings/live-settings.ts';
import { type FileOptions, SettingsFile } from './settings/settings-file.ts';
import { WatchedTable } from './tables/watched-table.ts';

const VERSION_CHECK_MS = 1000;

/** One process's access to one namespace. A store serves at most one gateway, whose id is `ids.nodeId`. */
export class Store {
  readonly redis: RedisConnection;
  readonly bus: Bus;
  readonly keys: Keys;
  readonly ids: Ids = new Ids();
  readonly logs: Logs;
  readonly revisions: Revisions;
  readonly typing: Typing;
  readonly mailboxes: Mailboxes;
  readonly whispers: Whispers;
  readonly outlines: Outlines;
  readonly readMarkers: ReadMarkers;
  readonly idempotency: Idempotency;
  readonly channels: Channels;
  readonly rosters: Rosters;
  readonly leases: Leases;
  readonly names: Names;
  readonly players: Players;
  readonly presence: Presence;
  readonly links: Links;
  readonly friendPresence: FriendPresence;
  readonly rpc: Rpc;
  /** The current scenes and channel types. Use these, not those in `Settings`, which are only this process's file. */
  readonly live: LiveSettings;
  readonly file: SettingsFile;
  /** Resolves, with the cause, if another version of Earshot takes over the namespace. The store is then closed. */
  readonly superseded: Promise<Error>;
  readonly #logger: Logger;
  readonly #processes: Processes;
  readonly #migrator: Migrator;
  #supersede!: (cause: Error) => void;
  #checking: NodeJS.Timeout | undefined;
  readonly #tables = new Map<string, WatchedTable<unknown>>();

  constructor(redis: RedisConnection, bus: Bus, settings: Settings, logger: Logger) {
    const keys = new Keys(settings.namespace);
    this.redis = redis;
    this.bus = bus;
    this.keys = keys;
    this.live = new LiveSettings(redis, this.table('settings'), logger);
    this.file = new SettingsFile(this.live, logger);
    this.logs = new Logs(redis);
    this.revisions = new Revisions(redis, this.logs);
    this.typing = new Typing(redis, keys);
    this.mailboxes = new Mailboxes(redis, keys);
    this.outlines = new Outlines(redis, keys);
    this.readMarkers = new ReadMarkers(redis, keys);
    this.idempotency = new Idempotency(redis, keys);
    this.channels = new Channels(redis, keys, this.live);
    this.rosters = new Rosters(redis, keys, this.channels, new MemberEvents(this, logger));
    this.leases = new Leases(redis, keys);
    this.whispers = new Whispers(redis, keys, this.logs.lossDetector, this.idempotency, this.leases);
    this.names = new Names(redis, keys);
    this.players = new Players(redis, keys, this.leases);
    this.links = new Links(redis, keys);
    this.friendPresence = new FriendPresence(redis, keys, this.leases);
    this.presence = new Presence(redis, keys, this.names, this.rosters, this.friendPresence);
    this.rpc = new Rpc(redis, bus, keys, this.ids, logger);
    this.superseded = new Promise((resolve) => {
      this.#supersede = resolve;
    });
    this.#logger = logger;
    this.#processes = new Processes(redis, keys, this.ids.nodeId);
    this.#migrator = new Migrator(this, logger);
  }

  /** Use `openStore`. */
  async start(file: FileOptions): Promise<void> {
    await checkRights(this.redis, this.keys);
    await checkDatabase(this.redis, this.bus, this.keys);
    await this.#migrator.refuseNewer();
    await this.#processes.join();
    this.#checking = setInterval(() => this.#checkVersions(), VERSION_CHECK_MS).unref();
    await this.#migrator.migrate();
    await this.live.start();
    await this.file.start(file);
    this.rpc.serve(SETTINGS_RPC, { refresh: () => this.live.refresh() });
    await this.rpc.start();
    this.bus.onRestored(() => {
      this.#checkVersions();
      this.logs
        .verifyRecent()
        .catch((err) => this.#logger.warn({ err }, 'could not check the data after Redis returned'));
    });
  }

  table<Row>(name: string): WatchedTable<Row> {
    if (!this.#tables.has(name)) this.#tables.set(name, new WatchedTable(this.redis, this.bus, this.keys.tagged(name)));
    return this.#tables.get(name) as WatchedTable<Row>;
  }

  async close(): Promise<void> {
    clearInterval(this.#checking);
    this.live.close();
    this.#processes.leave().catch(() => {});
    await this.bus.close();
    await this.redis.close();
  }

  /** Also rewrites the format key after Redis was wiped, and migrates a backup that was restored meanwhile. */
  #checkVersions(): void {
    this.#processes
      .renew()
      .then(() => this.#migrator.migrate())
      .catch((err: Error) => {
        if (err instanceof NewerFormat || err instanceof OtherVersion) {
          this.#logger.fatal(`this process stops serving: ${err.message}`);
          this.#supersede(err);
          return this.close();
        }
        if (!(err instanceof Refusal)) this.#logger.warn({ err }, 'could not check the versions in Redis');
        return undefined;
      });
  }
}

/** Joins the namespace, migrates its data if needed, and applies the settings file to the live settings. */
export async function openStore(
  settings: Settings,
  logger: Logger,
  file: FileOptions = { entries: fileEntries(settings), isComplete: false },
): Promise<Store> {
  const redis = await RedisConnection.open(settings.redis, logger);
  let store: Store | undefined;
  try {
    store = new Store(redis, await Bus.open(redis, logger), settings, logger);
    await store.start(file);
    return store;
  } catch (error) {
    await (store ?? redis).close();
    throw error;
  }
}
