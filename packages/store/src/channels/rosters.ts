import { CHANNELS_PER_PLAYER, Refusal } from '@earshot/protocol';
import { forEachChunked } from '../chunks.ts';
import type { Keys } from '../keys.ts';
import { ephemeralNotice, type MemberNotice } from '../logs/notices.ts';
import type { RedisConnection } from '../redis/connection.ts';
import type { ChannelChanges, Channels } from './channels.ts';
import { EVIDENCE_BYTES_PER_DAY, KEEP_EVIDENCE } from './evidence.ts';
import { Invitations } from './invitations.ts';
import type { MemberEvents } from './member-events.ts';
import { EMPTY_CHANNEL_MS, Memberships } from './memberships.ts';
import { Roles, roleRefusal } from './roles.ts';
import { ADD, DISBAND, REMOVE_MEMBER, rosterKeysOf, TAKE_OVER } from './scripts.ts';

/**
 * How a player enters a channel.
 * - `grant`: the admin adds them.
 * - `join`: they join an open channel, which is created if it is missing.
 * - `joinExisting`: the same, but the channel must exist.
 * - `accept`: they accept an invitation. The proof is the inviter.
 * - `password`: they know a room's password. The proof is the hash that it matched.
 * - `create`: they create a team and lead it.
 * - `createRoom`: they create a private room and own it. The proof is the hash of its password, if it has one.
 */
export type Admission = 'grant' | 'join' | 'joinExisting' | 'accept' | 'password' | 'create' | 'createRoom';

type JoinError = 'forbidden' | 'missing' | 'revoked' | 'kicked' | 'full';
type AddReply = JoinError | [rev: string, cursor: string, already: number];
type RemoveReply = [
  rev: string,
  head: string,
  bytes: number,
  channelState: 'gone' | 'emptied' | '',
  invitees: string[],
];
type DisbandReply = [rev: string, head: string, members: string[], invitees: string[]];

/** Channel membership. The channel's roster is the source of truth; a player's record lists the rosters to check. */
export class Rosters {
  readonly invitations: Invitations;
  readonly memberships: Memberships;
  readonly roles: Roles;
  readonly events: MemberEvents;
  readonly #redis: RedisConnection;
  readonly #keys: Keys;
  readonly #channels: Channels;
  readonly #add;
  readonly #remove;
  readonly #disband;
  readonly #takeOver;
  readonly #keepEvidence;

  constructor(redis: RedisConnection, keys: Keys, channels: Channels, events: MemberEvents) {
    this.invitations = new Invitations(redis, keys);
    this.memberships = new Memberships(redis, keys, channels);
    this.roles = new Roles(redis, keys, channels, this.invitations, events);
    this.events = events;
    this.#redis = redis;
    this.#keys = keys;
    this.#channels = channels;
    this.#add = redis.script<AddReply[]>(ADD);
    this.#remove = redis.script<'forbidden' | 'missing' | RemoveReply>(REMOVE_MEMBER);
    this.#disband = redis.script<DisbandReply | null>(DISBAND);
    this.#takeOver = redis.script<DisbandReply | null>(TAKE_OVER);
    this.#keepEvidence = redis.script<number>(KEEP_EVIDENCE);
  }

  /** Idempotent. Creates the channel if it is missing. Returns the cursor after which the member gets messages. */
  async add(channel: string, player: string, how: Admission, proof?: string): Promise<string> {
    const outcome = (await this.addAll(channel, [player], how, proof)).get(player)!;
    if (outcome instanceof Refusal) throw outcome;
    return outcome;
  }

  /** Like `add` for each player in order, but in one script. Returns each player's cursor or refusal. */
  async addAll(
    channel: string,
    players: string[],
    how: Admission,
    proof: string = '',
  ): Promise<Map<string, string | Refusal>> {
    const keys = this.#rosterKeys(channel);
    const { maxMembers, join } = this.#channels.typeOf(channel);
    const outcomes = new Map<string, string | Refusal>();
    const reserve = async (player: string): Promise<void> => {
      if (await this.memberships.reserve(channel, player)) return;
      outcomes.set(player, new Refusal('full', `a player may be in at most ${CHANNELS_PER_PLAYER} channels`));
    };
    const confirm = async (player: string, reply: AddReply): Promise<void> => {
      outcomes.set(player, typeof reply === 'string' ? joinRefusal(reply, channel) : reply[1]);
      if (typeof reply === 'string') await this.memberships.forget(channel, player, 0);
      else await this.memberships.confirm(channel, player, ...reply);
    };
    await Promise.all(players.map(reserve));
    const reserved = players.filter((player) => !outcomes.has(player));
    const args = [how, maxMembers, join, proof, ...reserved];
    const { reply: replies, emitted } = await this.events.run(channel, this.#add, keys, args);
    await Promise.all([
      replies.some(Array.isArray) && this.#channels.index(channel),
      emitted,
      ...reserved.map((player, i) => confirm(player, replies[i]!)),
    ]);
    return outcomes;
  }

  /**
   * Removes a member, and keeps what they received as evidence. It is idempotent unless `actor` is given: that player
   * must then have the higher rank, and `player` must be a member or an invitee.
   */
  async remove(channel: string, player: string, change: 'left' | 'kicked', actor?: string): Promise<void> {
    const keys = this.#rosterKeys(channel);
    const { history, retentionDays } = this.#channels.typeOf(channel);
    const [[hint], [usage]] = await Promise.all([
      this.memberships.hints(channel, [player]),
      this.memberships.evidenceBytes([player]),
    ]);
    const from = hint?.cursor ?? '';
    const evidenceFrom = usage! < EVIDENCE_BYTES_PER_DAY ? from : '';
    const { reply, emitted } = await this.events.run(channel, this.#remove, keys, [
      player,
      change,
      actor ?? '',
      EMPTY_CHANNEL_MS,
      history,
      retentionDays,
      evidenceFrom,
    ]);
    if (typeof reply === 'string') throw roleRefusal(reply, channel);
    const [rev, to, evidenceBytes, channelState, invitees] = reply;
    await Promise.all([
      emitted,
      this.memberships.forget(channel, player, Number(rev), {
        from,
        to,
        evidenceBytes,
        emptied: channelState === 'emptied',
      }),
      this.invitations.drop(channel, invitees),
      channelState === 'gone' && this.#channels.unindex(channel),
    ]);
  }

  /** Sends a notice to the members who are online. */
  async notify(channel: string, notice: MemberNotice): Promise<void> {
    await this.#redis.send((client) => client.spublish(this.#keys.channel(channel).key, ephemeralNotice(notice)));
  }

  /** Creates a channel for the admin. If players have made a room with this id, it deletes that room first. */
  async create(channel: string, settings: ChannelChanges): Promise<void> {
    try {
      await this.#channels.create(channel, settings);
    } catch (error) {
      if (!(error instanceof Refusal) || error.code !== 'conflict' || channel === 'world') throw error;
      const { retentionDays } = this.#channels.typeOf(channel);
      const args = [retentionDays, JSON.stringify(settings)];
      const { reply: ended, emitted } = await this.events.run(channel, this.#takeOver, this.#rosterKeys(channel), args);
      if (!ended) throw error;
      await Promise.all([emitted, this.#channels.index(channel), this.#forgetMembers(channel, ended)]);
    }
  }

  /** Deletes a channel, its history and its roster. Keeps what the members received as evidence. */
  async disband(channel: string): Promise<void> {
    if (channel === 'world') throw new Refusal('conflict', 'world cannot be deleted');
    const args = [this.#channels.typeOf(channel).retentionDays];
    const { reply: ended, emitted } = await this.events.run(channel, this.#disband, this.#rosterKeys(channel), args);
    await Promise.all([emitted, this.#channels.unindex(channel), ended && this.#forgetMembers(channel, ended)]);
    if (!ended) throw new Refusal('not_found', `there is no channel ${channel}`);
  }

  /** Members in order of id. */
  page(channel: string, after: string | undefined, limit: number): Promise<string[]> {
    const roster = this.#rosterKeys(channel)[2]!;
    return this.#redis.send((client) =>
      client.zrangebylex(roster, after === undefined ? '-' : `(${after}`, '+', 'LIMIT', 0, limit),
    );
  }

  /**
   * Copies a team's newest messages to its evidence before anyone leaves, so that a flood cannot push them out first.
   * The bytes count against a member who has used less than half of their daily quota, which leaves them enough for
   * their own departures.
   */
  async keepEvidence(channel: string): Promise<void> {
    const members = await this.page(channel, undefined, 40);
    if (members.length < 2) return;
    const usage = await this.memberships.evidenceBytes(members);
    const member = members.find((_, i) => usage[i]! < EVIDENCE_BYTES_PER_DAY / 2);
    if (member === undefined) return;
    const bytes = await this.#keepEvidence(this.#rosterKeys(channel), [this.#channels.typeOf(channel).retentionDays]);
    await this.memberships.addEvidenceBytes(member, bytes);
  }

  async #forgetMembers(channel: string, [rev, to, members, invitees]: DisbandReply): Promise<void> {
    await forEachChunked(members, (player) => this.memberships.forget(channel, player, Number(rev), { to }));
    await this.invitations.drop(channel, invitees);
  }

  #rosterKeys(channel: string): string[] {
    if (channel === 'world')
      throw new Refusal('bad_request', 'world has no list of members: every player starts in it');
    this.#channels.typeOf(channel);
    return rosterKeysOf(this.#keys.channel(channel));
  }
}

function joinRefusal(reason: JoinError, channel: string): Refusal {
  if (reason === 'forbidden') return new Refusal('forbidden', `${channel} is for its members only`);
  if (reason === 'missing') return new Refusal('not_found', `there is no channel ${channel}`);
  if (reason === 'kicked') return new Refusal('forbidden', `you were kicked from ${channel}, and need an invitation`);
  if (reason === 'revoked') return new Refusal('not_found', `your invitation to ${channel} no longer holds`);
  return new Refusal('full', `${channel} is full`);
}
