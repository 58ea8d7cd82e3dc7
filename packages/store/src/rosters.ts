import { CHANNELS_PER_PLAYER, Refusal } from '@earshot/protocol';
import { ADD, PROMOTE, REMOVE_MEMBER, RESERVE, SETTLE } from './channel-scripts.ts';
import type { Channels } from './channels.ts';
import { type Keys, keysOf } from './keys.ts';
import type { Link } from './link.ts';
import { type MemberNotice, passingNotice } from './log-notices.ts';
import { inSlices } from './slices.ts';

const EMPTY_CHANNEL_MS = 7 * 86_400_000;

/**
 * `grant`: by the admin. `join`: by the player, if the channel is open. `accept`: on an invitation to a team.
 * `found`: as the leader of a new team.
 */
export type Admission = 'grant' | 'join' | 'accept' | 'found';

type Denied = 'forbidden' | 'missing' | 'full';
type Admitted = Denied | [rev: string, cursor: string];

/** Who is in which channel. The channel's roster decides; each player's record lists where to look. */
export class Rosters {
  readonly #link: Link;
  readonly #keys: Keys;
  readonly #channels: Channels;
  readonly #add;
  readonly #remove;
  readonly #promote;
  readonly #reserve;
  readonly #settle;

  constructor(link: Link, keys: Keys, channels: Channels) {
    this.#link = link;
    this.#keys = keys;
    this.#channels = channels;
    this.#add = link.script<Admitted[]>(ADD);
    this.#remove = link.script<'forbidden' | 'missing' | [string, number]>(REMOVE_MEMBER);
    this.#promote = link.script<'forbidden' | 'missing' | ''>(PROMOTE);
    this.#reserve = link.script<number>(RESERVE);
    this.#settle = link.script<null>(SETTLE);
  }

  /** Idempotent. Creates the channel if it is missing. Returns the cursor after which the member is to hear. */
  async add(channel: string, player: string, how: Admission): Promise<string> {
    const outcome = (await this.addAll(channel, [player], how)).get(player)!;
    if (outcome instanceof Refusal) throw outcome;
    return outcome;
  }

  /** As `add` for each player in turn, with one change to the roster. Gives each one's cursor or refusal. */
  async addAll(channel: string, players: string[], how: Admission): Promise<Map<string, string | Refusal>> {
    const keys = this.#rosterKeys(channel);
    const { maxMembers, join } = this.#channels.typeOf(channel);
    const outcomes = new Map<string, string | Refusal>();
    const reserve = async (player: string): Promise<void> => {
      if (await this.#reserve([this.#keys.player(player).key], [channel, CHANNELS_PER_PLAYER])) return;
      outcomes.set(player, new Refusal('full', `a player may be in at most ${CHANNELS_PER_PLAYER} channels`));
    };
    const settle = async (player: string, reply: Admitted): Promise<void> => {
      outcomes.set(player, typeof reply === 'string' ? refusalToJoiner(reply, channel) : reply[1]);
      if (typeof reply === 'string') await this.forget(channel, player, 0);
      else await this.#settle(this.#playerKeys(player), [channel, ...reply]);
    };
    await Promise.all(players.map(reserve));
    const reserved = players.filter((player) => !outcomes.has(player));
    const replies = await this.#add(keys, [how, maxMembers, join, ...reserved]);
    await Promise.all([
      replies.some(Array.isArray) && this.#channels.list(channel),
      ...reserved.map((player, i) => settle(player, replies[i]!)),
    ]);
    return outcomes;
  }

  /** Idempotent, unless a team's `leader` asks: then it must be the leader, and the player a member. */
  async remove(channel: string, player: string, change: 'left' | 'kicked', leader: string = ''): Promise<void> {
    const reply = await this.#remove(this.#rosterKeys(channel), [player, change, leader, EMPTY_CHANNEL_MS]);
    if (typeof reply === 'string') throw refusalToLeader(reply, channel);
    await this.forget(channel, player, Number(reply[0]));
    if (reply[1]) await this.#channels.unlist(channel);
  }

  async promote(channel: string, leader: string, heir: string): Promise<void> {
    const verdict = await this.#promote(this.#rosterKeys(channel), [leader, heir]);
    if (verdict) throw refusalToLeader(verdict, channel);
  }

  /** Passes news to the members who are online. */
  async tell(channel: string, notice: MemberNotice): Promise<void> {
    await this.#link.send((redis) => redis.spublish(this.#keys.channel(channel).key, passingNotice(notice)));
  }

  /** Deletes a channel with its history and its members. */
  async disband(channel: string): Promise<void> {
    const { rev, members } = await this.#channels.delete(channel);
    await inSlices(members, (player) => this.forget(channel, player, rev));
  }

  /** Members in order of id. */
  page(channel: string, after: string | undefined, limit: number): Promise<string[]> {
    const roster = this.#rosterKeys(channel)[2]!;
    return this.#link.send((redis) =>
      redis.zrangebylex(roster, after === undefined ? '-' : `(${after}`, '+', 'LIMIT', 0, limit),
    );
  }

  /** Drops a channel from the record of a player who was no member at `rev`. */
  async forget(channel: string, player: string, rev: number): Promise<void> {
    await this.#settle(this.#playerKeys(player), [channel, rev, '']);
  }

  #rosterKeys(channel: string): string[] {
    if (channel === 'world')
      throw new Refusal('bad_request', 'world has no list of members: every player starts in it');
    this.#channels.typeOf(channel);
    return keysOf(this.#keys.channel(channel));
  }

  #playerKeys(player: string): string[] {
    return keysOf(this.#keys.player(player));
  }
}

function refusalToJoiner(verdict: Denied, channel: string): Refusal {
  if (verdict === 'forbidden') return new Refusal('forbidden', `${channel} is for its members only`);
  if (verdict === 'missing') return new Refusal('not_found', `${channel} has broken up`);
  return new Refusal('full', `${channel} is full`);
}

function refusalToLeader(verdict: 'forbidden' | 'missing', channel: string): Refusal {
  return verdict === 'forbidden'
    ? new Refusal('forbidden', `only the leader of ${channel} may do that`)
    : new Refusal('not_found', `that player is not in ${channel}`);
}
