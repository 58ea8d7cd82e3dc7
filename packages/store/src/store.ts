import type { SceneSettings, Settings } from '@earshot/protocol';
import type { Logger } from 'pino';
import { Bus } from './bus.ts';
import { Calls } from './calls.ts';
import { Channels } from './channels.ts';
import { Ids } from './ids.ts';
import { Keys } from './keys.ts';
import { Leases } from './leases.ts';
import { Link } from './link.ts';
import { Logs } from './logs.ts';
import { Names } from './names.ts';
import { Players } from './players.ts';
import { Presence } from './presence.ts';
import { Receipts } from './receipts.ts';
import { Rosters } from './rosters.ts';
import { Table } from './table.ts';

/** The layout of what is kept in Redis. Raise it only together with a migration from each earlier one. */
const FORMAT_VERSION = 1;

/** One process's access to one namespace. A store serves at most one gateway, whose id is `ids.boot`. */
export class Store {
  readonly link: Link;
  readonly bus: Bus;
  readonly keys: Keys;
  readonly ids: Ids = new Ids();
  readonly logs: Logs;
  readonly receipts: Receipts;
  readonly channels: Channels;
  readonly rosters: Rosters;
  readonly leases: Leases;
  readonly names: Names;
  readonly players: Players;
  readonly presence: Presence;
  readonly calls: Calls;
  /** Scenes made while running, by name. Those of the settings file take precedence. */
  readonly scenes: Table<SceneSettings>;
  readonly #tables = new Map<string, Table<unknown>>();

  constructor(link: Link, bus: Bus, settings: Settings) {
    const keys = new Keys(settings.namespace);
    this.link = link;
    this.bus = bus;
    this.keys = keys;
    this.logs = new Logs(link);
    this.receipts = new Receipts(link, keys);
    this.channels = new Channels(link, keys, settings.channels);
    this.rosters = new Rosters(link, keys, this.channels);
    this.leases = new Leases(link, keys);
    this.names = new Names(link, keys);
    this.players = new Players(link, keys, this.leases);
    this.presence = new Presence(link, keys, this.names, this.rosters);
    this.calls = new Calls(bus, keys, this.ids);
    this.scenes = this.table('scenes');
  }

  table<Row>(name: string): Table<Row> {
    if (!this.#tables.has(name)) this.#tables.set(name, new Table(this.link, this.bus, this.keys.tagged(name)));
    return this.#tables.get(name) as Table<Row>;
  }

  async close(): Promise<void> {
    await this.bus.close();
    await this.link.close();
  }
}

export async function openStore(settings: Settings, logger: Logger): Promise<Store> {
  const link = await Link.open(settings.redis, logger);
  let store: Store | undefined;
  try {
    store = new Store(link, await Bus.open(link, logger), settings);
    await checkFormat(store);
    await store.calls.listen();
  } catch (error) {
    await (store ?? link).close();
    throw error;
  }
  const opened = store;
  opened.bus.onRestored(() => {
    Promise.all([checkFormat(opened), opened.logs.vouchForRecent()]).catch((err) =>
      logger.warn({ err }, 'could not check the data after Redis returned'),
    );
  });
  return opened;
}

async function checkFormat({ link, keys }: Store): Promise<void> {
  const key = keys.tagged('format');
  const stored = await link.send(
    async (redis) => (await redis.get(key)) ?? redis.set(key, FORMAT_VERSION, 'NX', 'GET'),
  );
  if (stored === null || Number(stored) <= FORMAT_VERSION) return;
  throw new Error(
    `namespace "${keys.namespace}" holds data in format ${stored}, and this Earshot reads up to format ${FORMAT_VERSION}: upgrade Earshot, or use another namespace`,
  );
}
