import { type Keys, keysOf } from './keys.ts';
import type { Link } from './link.ts';
import { LOG_LUA } from './log-scripts.ts';
import type { Names } from './names.ts';
import { type Debts, type PlayerRecord, parsePlayerRecord } from './player-record.ts';
import type { Rosters } from './rosters.ts';
import { inSlices } from './slices.ts';

/**
 * ARGV: gateway, name, when the token was issued (ms), the generation to take up again or '' for a new connection.
 * Returns a verdict, or the earlier name, the generation still connected or '', the hash, and whom the player blocks.
 */
const CLAIM = `#!lua flags=allow-oom
${LOG_LUA}
local was = redis.call('HMGET', hash, 'ban', 'revokedAt', 'generation', 'gateway', 'name')
local banEnds = was[1] and cjson.decode(was[1])['until']
if banEnds and (banEnds == cjson.null or banEnds > now) then return 'banned' end
if tonumber(ARGV[3]) < tonumber(was[2] or 0) then return 'revoked' end
local generation = tonumber(ARGV[4]) or math.max(micros, (was[3] or 0) + 1)
if generation < tonumber(was[3] or 0) then return 'replaced' end

begin()
redis.call('HSETNX', hash, 'delivered', (position()))
redis.call('HSET', hash, 'generation', digits(generation), 'gateway', ARGV[1], 'name', ARGV[2], 'seenAt', digits(now))
if was[4] then changed() end
return { was[5] or '', was[4] and was[3] or '', redis.call('HGETALL', hash), redis.call('ZRANGE', people, 0, -1) }
`;

/**
 * ARGV: gateway, the generation that ended or '' for whichever is on that gateway, its debts or ''.
 * Returns the hash if the player is now offline. A newer connection is left alone, and told of the debts.
 */
const RELEASE = `#!lua flags=allow-oom
${LOG_LUA}
local was = redis.call('HMGET', hash, 'gateway', 'generation')
if not was[2] then return nil end
local ended = was[1] == ARGV[1] and (ARGV[2] == '' or ARGV[2] == was[2])
if ARGV[2] ~= '' then redis.call('HSET', hash, 'released', ARGV[2]) end
if ARGV[3] ~= '' then redis.call('HSET', hash, 'debts', ARGV[3]) end
if ended then
  redis.call('HDEL', hash, 'gateway')
  redis.call('HSET', hash, 'seenAt', digits(now))
end
if not ended or ARGV[2] == '' then changed() end
return ended and redis.call('HGETALL', hash) or nil
`;

export interface Claimant {
  player: string;
  name: string;
  gateway: string;
  /** In ms since 1970; 0 for a token that does not say. */
  issuedAt: number;
  /** Game servers cannot be found by name. */
  listed: boolean;
  /** Given when a connection takes its presence up again after Redis lost it. */
  generation?: number | undefined;
}

export interface Claim {
  record: PlayerRecord;
  blocks: string[];
  /** The generation that this claim displaced, if one was still connected. */
  displaced: number | undefined;
}

export type Denial = 'banned' | 'revoked' | 'replaced';

/** Which gateway each player is connected to. */
export class Presence {
  readonly #link: Link;
  readonly #keys: Keys;
  readonly #names: Names;
  readonly #rosters: Rosters;
  readonly #claim;
  readonly #release;

  constructor(link: Link, keys: Keys, names: Names, rosters: Rosters) {
    this.#rosters = rosters;
    this.#link = link;
    this.#keys = keys;
    this.#names = names;
    this.#claim = link.script<Denial | [string, string, string[], string[]]>(CLAIM);
    this.#release = link.script<string[] | null>(RELEASE);
  }

  async claim({ player, name, gateway, issuedAt, listed, generation }: Claimant): Promise<Claim | Denial> {
    const [reply] = await Promise.all([
      this.#claim(keysOf(this.#keys.player(player)), [gateway, name, issuedAt, generation ?? '']),
      this.#link.send((redis) => redis.sadd(this.#roll(gateway), player)).catch(() => {}),
    ]);
    if (typeof reply === 'string') return reply;
    const [earlierName, displaced, fields, blocks] = reply;
    // A full Redis must not keep players out; they are listed at a later connection.
    if (listed) await this.#names.list(player, name, earlierName).catch(() => {});
    return { record: parsePlayerRecord(fields), blocks, displaced: displaced ? Number(displaced) : undefined };
  }

  /** Ends a connection's presence. Returns the record if that left the player offline. */
  async release(
    player: string,
    gateway: string,
    generation?: number,
    debts?: Debts,
  ): Promise<PlayerRecord | undefined> {
    const args = [gateway, generation ?? '', debts ? JSON.stringify(debts) : ''];
    const fields = await this.#release(keysOf(this.#keys.player(player)), args);
    if (!fields) return undefined;
    const record = parsePlayerRecord(fields);
    await this.announce(player, record, 'offline');
    return record;
  }

  /** Tells the player's channels. Those that do not show presence drop it on delivery. */
  announce(player: string, { channels }: PlayerRecord, change: 'online' | 'offline'): Promise<void> {
    return inSlices([...channels.keys()], (channel) => this.#rosters.tell(channel, { player, change }));
  }

  /** Takes a player off a gateway's roll, once that gateway has no connection of theirs left. */
  async strikeOff(player: string, gateway: string): Promise<void> {
    await this.#link.send((redis) => redis.srem(this.#roll(gateway), player));
  }

  rollOf(gateway: string): Promise<string[]> {
    return this.#link.send((redis) => redis.smembers(this.#roll(gateway)));
  }

  /** Releases everyone on a dead gateway's roll. Any number of processes may do this at once. */
  async sweep(gateway: string, wentOffline: (player: string, record: PlayerRecord) => void): Promise<void> {
    for (;;) {
      const players = await this.#link.send((redis) => redis.srandmember(this.#roll(gateway), 250));
      if (players.length === 0) return;
      await inSlices(players, async (player) => {
        await this.strikeOff(player, gateway);
        const record = await this.release(player, gateway);
        if (record) wentOffline(player, record);
      });
    }
  }

  #roll(gateway: string): string {
    return this.#keys.tagged(`gateway:${gateway}`);
  }
}
