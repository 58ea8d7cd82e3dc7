import {
  type ChannelSettings,
  channelType,
  checkChannelSettings,
  fixedSettings,
  Refusal,
  type Settings,
} from '@earshot/protocol';
import { type Keys, keysOf } from '../keys.ts';
import type { RedisConnection } from '../redis/connection.ts';
import type { LiveSettings } from '../settings/live-settings.ts';
import { CONFIGURE, INSPECT } from './scripts.ts';

export interface ChannelState {
  exists: boolean;
  createdAt: number | undefined;
  head: string;
  rev: number;
  /** A revision later than every change in this state. It is valid even if the channel is gone. */
  asOf: number;
  memberCount: number;
  /** Only a team that players formed has one. */
  leader: string | undefined;
  /** The type's settings, overridden by the channel's own. */
  settings: ChannelSettings;
  own: Partial<ChannelSettings>;
  /** Whether each player passed to `inspect` is a member. */
  belongs: boolean[];
}

/** Null resets a setting to the value of the channel's type. */
export type ChannelChanges = { [Name in keyof ChannelSettings]?: ChannelSettings[Name] | null };

type InspectJob = [key: string, channel: string, players: string[]];
type Inspection = [string, string, string, number, (string | false)[], string];

/** Channels and their settings. `world` always exists, and has no roster. */
export class Channels {
  readonly #redis: RedisConnection;
  readonly #keys: Keys;
  readonly #live: LiveSettings;
  /** The key of a sorted set of all channel ids. It may still list channels that have expired. */
  readonly #index: string;
  readonly #inspect;
  readonly #configure;

  constructor(redis: RedisConnection, keys: Keys, live: LiveSettings) {
    this.#redis = redis;
    this.#keys = keys;
    this.#live = live;
    this.#index = keys.tagged('channels');
    this.#inspect = redis.batched<InspectJob, Inspection>(INSPECT, ([key, channel]) => keysOf({ key, channel }));
    this.#configure = redis.script<number>(CONFIGURE);
  }

  /** The channel types. Do not cache them: they change while a process runs. */
  get types(): Settings['channels'] {
    return this.#live.channels;
  }

  /** Refuses a malformed id or an unknown type. */
  typeOf(channel: string): ChannelSettings {
    return channelType(channel, this.types);
  }

  /** Like `typeOf`, but reads the settings before it refuses, since the notice of a new type may have been lost. */
  async requireType(channel: string): Promise<ChannelSettings> {
    if (!this.hasType(channel)) await this.#live.refresh();
    return this.typeOf(channel);
  }

  /** False if the channel's type has been removed from the settings. */
  hasType(channel: string): boolean {
    return Object.hasOwn(this.types, channel.split(':', 1)[0]!);
  }

  async exists(channel: string): Promise<boolean> {
    return (await this.#redis.send((client) => client.exists(this.#keys.channel(channel).key))) === 1;
  }

  /** Refuses a channel that does not exist. */
  async get(channel: string): Promise<ChannelState> {
    const state = await this.inspect(channel);
    if (!state.exists) throw missing(channel);
    return state;
  }

  async inspect(channel: string, players: string[] = []): Promise<ChannelState> {
    const type = await this.requireType(channel);
    const reply = await this.#inspect([this.#keys.channel(channel).key, channel, players]);
    const [head, rev, now, memberCount, [createdAt, leader, own, isPrivate], belongs] = reply;
    const overrides = own ? { ...JSON.parse(own), ...fixedSettings(channel) } : {};
    if (isPrivate) overrides.join = 'members';
    return {
      exists: Boolean(createdAt),
      createdAt: createdAt ? Number(createdAt) : undefined,
      head,
      rev: Number(rev),
      asOf: Math.max(Number(rev), Number(now)),
      memberCount,
      leader: leader || undefined,
      settings: own || isPrivate ? { ...type, ...overrides } : type,
      own: overrides,
      belongs: Array.from(belongs, (digit) => digit === '1'),
    };
  }

  /** Creates a channel that lasts until it is deleted, even with no members. */
  async create(channel: string, settings: ChannelChanges): Promise<void> {
    this.typeOf(channel);
    const created =
      channel !== 'world' && (await this.#configure(this.#keysOf(channel), ['create', JSON.stringify(settings)]));
    if (channel !== 'world') await this.index(channel);
    if (!created) throw new Refusal('conflict', `${channel} already exists`);
  }

  async update(channel: string, changes: ChannelChanges): Promise<void> {
    checkChannelSettings(channel, changes);
    await this.inspect(channel);
    const updated = await this.#configure(this.#keysOf(channel), ['update', JSON.stringify(changes)]);
    if (!updated) throw missing(channel);
  }

  /** Ids that start with `prefix`, in order. The caller should `unindex` those whose channel has expired. */
  ids(prefix: string, after: string | undefined, limit: number): Promise<string[]> {
    const from = after === undefined ? `[${prefix}` : `(${after}`;
    return this.#redis.send((client) =>
      client.zrangebylex(this.#index, from, `(${prefix}\u{10ffff}`, 'LIMIT', 0, limit),
    );
  }

  async index(channel: string): Promise<void> {
    await this.#redis.command('ZADD', this.#index, '0', channel);
  }

  /** Removes a deleted channel from the index, and adds it back if someone has recreated it meanwhile. */
  async unindex(channel: string): Promise<void> {
    await this.#redis.send((client) => client.zrem(this.#index, channel));
    if (await this.exists(channel)) await this.index(channel);
  }

  #keysOf(channel: string): string[] {
    return keysOf(this.#keys.channel(channel));
  }
}

function missing(channel: string): Refusal {
  return new Refusal('not_found', `there is no channel ${channel}`);
}
