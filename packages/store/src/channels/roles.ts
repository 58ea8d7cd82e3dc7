import { type MemberRole, Refusal } from '@earshot/protocol';
import type { Keys } from '../keys.ts';
import type { RedisConnection } from '../redis/connection.ts';
import type { Channels } from './channels.ts';
import type { Invitations } from './invitations.ts';
import type { MemberEvents } from './member-events.ts';
import { MUTE_MEMBER, SET_PASSWORD, SET_ROLE } from './role-scripts.ts';
import { MAX_MODERATORS, MAX_RESTRICTIONS } from './roles-lua.ts';
import { rosterKeysOf } from './scripts.ts';

export type RoleError = 'forbidden' | 'missing' | 'ownerless' | 'moderators' | 'mutes';

/** What a channel's moderators have done to a player: when each ends, in ms since 1970. */
export type Restrictions = Record<'mutedUntil' | 'kickedUntil', number | undefined>;

/** Members' roles, and what a role lets its holder change. Each check of rank is atomic with its change. */
export class Roles {
  readonly #redis: RedisConnection;
  readonly #keys: Keys;
  readonly #channels: Channels;
  readonly #invitations: Invitations;
  readonly #events: MemberEvents;
  readonly #setRole;
  readonly #mute;
  readonly #setPassword;

  constructor(redis: RedisConnection, keys: Keys, channels: Channels, invitations: Invitations, events: MemberEvents) {
    this.#redis = redis;
    this.#keys = keys;
    this.#channels = channels;
    this.#invitations = invitations;
    this.#events = events;
    this.#setRole = redis.script<RoleError | string[]>(SET_ROLE);
    this.#mute = redis.script<RoleError | null>(MUTE_MEMBER);
    this.#setPassword = redis.script<RoleError | null>(SET_PASSWORD);
  }

  /** Each player's role. It does not check that they are members. */
  async of(channel: string, players: string[]): Promise<MemberRole[]> {
    const fields = players.map((player) => `moderator:${player}`);
    const [leader, owner, ...moderates] = await this.#read(channel, ['leader', 'owner', ...fields]);
    return players.map((player, i) => (player === (leader || owner) ? 'owner' : moderates[i] ? 'moderator' : 'member'));
  }

  /** Idempotent. `actor` must own the channel; without one, the admin acts. A former owner becomes a member. */
  async set(channel: string, player: string, role: MemberRole, actor?: string): Promise<void> {
    const args = [actor ?? '', player, role];
    const { reply, emitted } = await this.#events.run(channel, this.#setRole, this.#keysOf(channel), args);
    if (typeof reply === 'string') throw roleRefusal(reply, channel);
    await Promise.all([emitted, this.#invitations.drop(channel, reply)]);
  }

  async mute(channel: string, player: string, seconds: number, actor: string): Promise<void> {
    const keys = this.#keysOf(channel);
    await this.#redis.replicas.forSanction([keys[0]!], async () => {
      const reason = await this.#mute(keys, [actor, player, seconds * 1000]);
      if (reason) throw roleRefusal(reason, channel);
    });
  }

  async restrictionsOf(channel: string, player: string): Promise<Restrictions> {
    const ends = await this.#read(channel, [`mute:${player}`, `kick:${player}`]);
    const [mutedUntil, kickedUntil] = ends.map((end) => (Number(end) > Date.now() ? Number(end) : undefined));
    return { mutedUntil, kickedUntil };
  }

  /** The error for a member whom a script has found to be muted. */
  async mutedRefusal(channel: string, player: string): Promise<Refusal> {
    const until = Number((await this.#read(channel, [`mute:${player}`]))[0]) || Date.now();
    return new Refusal('muted', `you are muted in ${channel} until ${new Date(until).toISOString()}`, { until });
  }

  async eraseRestrictions(channel: string, player: string): Promise<void> {
    const { key } = this.#keys.channel(channel);
    await this.#redis.send((client) => client.hdel(key, `mute:${player}`, `kick:${player}`));
  }

  async passwordHash(channel: string): Promise<string | undefined> {
    return (await this.#read(channel, ['password']))[0] || undefined;
  }

  async setPasswordHash(channel: string, hash: string | undefined, actor: string): Promise<void> {
    if (await this.#setPassword(this.#keysOf(channel), [actor, hash ?? ''])) {
      throw new Refusal('forbidden', 'only the owner of a room that a player made may set its password');
    }
  }

  #read(channel: string, fields: string[]): Promise<(string | false | null)[]> {
    return this.#redis.command('HMGET', this.#keys.channel(channel).key, ...fields);
  }

  #keysOf(channel: string): string[] {
    this.#channels.typeOf(channel);
    return rosterKeysOf(this.#keys.channel(channel));
  }
}

export function roleRefusal(reason: RoleError, channel: string): Refusal {
  if (reason === 'forbidden') return new Refusal('forbidden', `your role in ${channel} does not allow that`);
  if (reason === 'missing') return new Refusal('not_found', `that player is not in ${channel}`);
  if (reason === 'ownerless') return new Refusal('conflict', `make another member the owner of ${channel} first`);
  if (reason === 'moderators') return new Refusal('full', `${channel} has ${MAX_MODERATORS} moderators`);
  return new Refusal('full', `${channel} has ${MAX_RESTRICTIONS} muted players`);
}
