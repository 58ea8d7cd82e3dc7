import { type Keys, keysOf } from '../keys.ts';
import type { MembershipHint } from '../players/record.ts';
import type { RedisConnection } from '../redis/connection.ts';
import type { Channels } from './channels.ts';
import { EVIDENCE_MS, type PastMembership } from './evidence.ts';
import { CONFIRM, FORGET, FORMER_SUFFIX, RESERVE } from './membership-scripts.ts';
import { DELETE_EMPTIED } from './scripts.ts';

/** How long a channel without members keeps its history. */
export const EMPTY_CHANNEL_MS: number = 7 * 86_400_000;

/** What the player's keys record when the player leaves a channel. */
interface Departure {
  from?: string;
  to?: string;
  evidenceBytes?: number;
  emptied?: boolean;
}

type ConfirmJob = [key: string, channel: string, rev: string, head: string, wasMember: number];

/** The player's side of membership: the channels in their record, and what their departures leave behind. */
export class Memberships {
  readonly #redis: RedisConnection;
  readonly #keys: Keys;
  readonly #channels: Channels;
  readonly #reserve;
  readonly #confirm;
  readonly #forget;
  readonly #deleteEmptied;

  constructor(redis: RedisConnection, keys: Keys, channels: Channels) {
    this.#redis = redis;
    this.#keys = keys;
    this.#channels = channels;
    this.#reserve = redis.batched<[key: string, channel: string], number>(RESERVE, ([key]) => [key]);
    this.#confirm = redis.batched<ConfirmJob, void>(CONFIRM, ([key]) => [key]);
    this.#forget = redis.script<[room?: string, rev?: string]>(FORGET);
    this.#deleteEmptied = redis.script<number>(DELETE_EMPTIED);
  }

  /** Call this before adding the player to the roster. Returns false if they are in too many channels. */
  async reserve(channel: string, player: string): Promise<boolean> {
    return Boolean(await this.#reserve([this.#keys.player(player).key, channel]));
  }

  /** Call this after adding the player to the roster, with that script's reply. */
  async confirm(channel: string, player: string, rev: string, cursor: string, wasMember: number): Promise<void> {
    await this.#confirm([this.#keys.player(player).key, channel, rev, cursor, wasMember]);
  }

  /** The entry for this channel in each player's record. */
  async hints(channel: string, players: string[]): Promise<(MembershipHint | undefined)[]> {
    const entries = await this.#redis.send((client) =>
      Promise.all(players.map((player) => client.hget(this.#keys.player(player).key, `in:${channel}`))),
    );
    return entries.map((entry) => (entry ? JSON.parse(entry) : undefined));
  }

  /** The cursor at which the player joined each of these channels. */
  async joinedAt(player: string, channels: string[]): Promise<(string | undefined)[]> {
    if (channels.length === 0) return [];
    const fields = channels.map((channel) => `in:${channel}`);
    const entries = await this.#redis.send((client) => client.hmget(this.#keys.player(player).key, ...fields));
    return entries.map((entry) => (entry && JSON.parse(entry).cursor) || undefined);
  }

  /** The player's latest memberships that have ended, newest first. */
  async past(player: string): Promise<PastMembership[]> {
    const listed = await this.#redis.send((client) => client.lrange(this.#departureKeys(player).past, 0, -1));
    return listed.map((json) => JSON.parse(json));
  }

  /** The latest channels that the player has left, of those in which anything was said while they were a member. */
  former(player: string): Promise<string[]> {
    return this.#redis.send((client) => client.zrange(this.#departureKeys(player).former, '0', '-1'));
  }

  /** Removes a channel from the record of a player who was not a member at `rev`. */
  async forget(channel: string, player: string, rev: number, departure: Departure = {}): Promise<void> {
    const { from = '', to = '', evidenceBytes = 0, emptied } = departure;
    const own = this.#departureKeys(player);
    const keys = [...keysOf(this.#keys.player(player)), own.past, own.usage, own.emptied, own.former];
    const [room, roomRev] = await this.#forget(keys, [
      channel,
      rev,
      from,
      to,
      evidenceBytes,
      emptied ? EMPTY_CHANNEL_MS : 0,
    ]);
    if (room && (await this.#deleteEmptied(keysOf(this.#keys.channel(room)), [roomRev!])))
      await this.#channels.unindex(room);
  }

  /** How many bytes of evidence each player has caused to be copied today. */
  async evidenceBytes(players: string[]): Promise<number[]> {
    const counts = await this.#redis.send((client) =>
      Promise.all(players.map((player) => client.get(this.#departureKeys(player).usage))),
    );
    return counts.map(Number);
  }

  async addEvidenceBytes(player: string, bytes: number): Promise<void> {
    const { usage } = this.#departureKeys(player);
    await this.#redis.send((client) => client.multi().incrby(usage, bytes).pexpire(usage, EVIDENCE_MS, 'NX').exec());
  }

  #departureKeys(player: string): Record<'past' | 'usage' | 'emptied' | 'former', string> {
    const { key } = this.#keys.player(player);
    return {
      past: `${key}:stays`,
      usage: `${key}:evidence-bytes`,
      emptied: `${key}:emptied`,
      former: key + FORMER_SUFFIX,
    };
  }
}
