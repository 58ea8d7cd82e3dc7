import type { FriendChange, Rules } from '@earshot/protocol';
import { forEachChunked } from '../chunks.ts';
import { friendsKeyOf, type Keys, keysOf } from '../keys.ts';
import type { PlayerRecord } from '../players/record.ts';
import { DueChecks } from '../processes/due-checks.ts';
import type { Leases } from '../processes/leases.ts';
import type { RedisConnection } from '../redis/connection.ts';
import { friendNotice, type Profile, type ProfileReply, parseProfile } from './profile.ts';
import { GRACE_MS, PUBLISH_TO_ALL, UPDATE_PROFILE } from './scripts.ts';

/** The fields to set. Null clears a status. */
export interface StatusChange {
  status?: { json: string; hidden: boolean } | null | undefined;
  invisible?: boolean | undefined;
  contact?: Rules['contact'] | undefined;
}

/** The arguments of `UPDATE_PROFILE`. */
interface UpdateArgs {
  wasCutOff?: boolean;
  live?: string;
  fields?: string[];
}

export interface ProfileUpdate {
  before: Profile;
  after: Profile;
  /** How many friends were read from Redis in order to notify them. */
  friends: number;
}

/**
 * Tells friends of a player's presence and status. The player's hash records what they were last told, so each change
 * is announced by one process, and a player who comes back within the grace period is not announced at all.
 */
export class FriendPresence {
  readonly #redis: RedisConnection;
  readonly #keys: Keys;
  readonly #leases: Leases;
  readonly #departures: DueChecks;
  readonly #update;
  readonly #publishToAll;

  constructor(redis: RedisConnection, keys: Keys, leases: Leases) {
    this.#redis = redis;
    this.#keys = keys;
    this.#leases = leases;
    this.#departures = new DueChecks(redis, keys.tagged('friends:departures'));
    this.#update = redis.script<string>(UPDATE_PROFILE);
    this.#publishToAll = redis.script<null>(PUBLISH_TO_ALL);
  }

  /** Call it with each record of a connected player. It asks Redis only if friends have yet to be told. */
  async connected(player: string, { friendCount, shownToFriends, invisible }: PlayerRecord): Promise<void> {
    if (friendCount > 0 && !shownToFriends && !invisible) await this.#announce(player);
  }

  /** The player's last connection has ended. One who was cut off with many others gets a longer grace. */
  async released(player: string, { shownToFriends }: PlayerRecord, wasCutOff: boolean): Promise<void> {
    if (!shownToFriends) return;
    await this.#departures.add(player, GRACE_MS);
    if (wasCutOff) await this.#announce(player, { wasCutOff });
  }

  /** After the grace period, tells the player's friends if what they know is wrong. */
  checkLater(player: string): Promise<void> {
    return this.#departures.addIfMissing(player, GRACE_MS);
  }

  async runDueChecks(): Promise<void> {
    let live: Promise<string> | undefined;
    await this.#departures.run(async (player) => {
      live ??= this.#leases.live().then((ids) => JSON.stringify(Object.fromEntries([...ids].map((id) => [id, 1]))));
      await this.#announce(player, { live: await live });
    });
  }

  setStatus(player: string, { status, invisible, contact }: StatusChange): Promise<ProfileUpdate> {
    const fields: string[] = [];
    if (status !== undefined) fields.push('status', status?.json ?? '', 'statusHidden', status?.hidden ? 'true' : '');
    if (invisible !== undefined) fields.push('invisible', invisible ? 'true' : '');
    if (contact !== undefined) fields.push('contact', contact === 'everyone' ? '' : JSON.stringify(contact));
    return this.#announce(player, { fields });
  }

  async #announce(
    player: string,
    { wasCutOff = false, live = '', fields = [] }: UpdateArgs = {},
  ): Promise<ProfileUpdate> {
    const log = this.#keys.player(player);
    const reply = await this.#update([...keysOf(log), friendsKeyOf(log)], [Number(wasCutOff), live, ...fields]);
    const [was, is, graceLeftMs, listed]: [ProfileReply, ProfileReply, number, string[] | false] = JSON.parse(reply);
    const [before, after, friends] = [parseProfile(was), parseProfile(is), listed || []];
    if (graceLeftMs > 0) await this.#departures.add(player, graceLeftMs);
    const change = changeBetween(before, after);
    if (change) await this.#publish(friends, friendNotice(player, after, change));
    if (change === 'offline') {
      // Another gateway may have announced the player's return just before this one announced that they left.
      const { after: now } = await this.#announce(player, { live });
      if (now.online) await this.#publish(friends, friendNotice(player, now, 'online'));
    }
    return { before, after, friends: friends.length };
  }

  /** One command for all, except on a Cluster, where each player has a slot of their own. */
  async #publish(players: string[], notice: string): Promise<void> {
    const topics = players.map((player) => this.#keys.player(player).key);
    if (!this.#redis.slots) await this.#publishToAll(topics, [notice]);
    else await forEachChunked(topics, (topic) => this.#redis.send((client) => client.spublish(topic, notice)));
  }
}

function changeBetween(before: Profile, after: Profile): FriendChange | undefined {
  if (before.online !== after.online) return after.online ? 'online' : 'offline';
  return after.online && before.status !== after.status ? 'status' : undefined;
}
