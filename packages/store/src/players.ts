import { type Member, Refusal } from '@earshot/protocol';
import { type Keys, keysOf } from './keys.ts';
import type { Leases } from './leases.ts';
import type { Link } from './link.ts';
import { LOG_LUA } from './log-scripts.ts';
import { type Invitation, type PlayerRecord, parsePlayerRecord } from './player-record.ts';

const OPEN_INVITATIONS = 20;

/** Returns the hash, and whom the player blocks. */
const LOAD = `#!lua flags=no-writes
return { redis.call('HGETALL', KEYS[1]), redis.call('ZRANGE', KEYS[3], 0, -1) }
`;

/** Sets fields and tells the player's gateway. ARGV: field, value, …; an empty value deletes its field. */
const CHANGE = `#!lua flags=allow-oom
${LOG_LUA}
for at = 1, #ARGV, 2 do
  if ARGV[at + 1] == '' then redis.call('HDEL', hash, ARGV[at]) else redis.call('HSET', hash, ARGV[at], ARGV[at + 1]) end
end
if redis.call('EXISTS', hash) == 1 then changed() end
dropIfBare()
`;

/**
 * ARGV: channel, inviter, invitation, how many may be open. Returns '' or why not.
 * Clears out expired invitations and the inviter's earlier ones, so that nobody can use up another's room.
 */
const INVITE = `#!lua
${LOG_LUA}
if redis.call('HEXISTS', hash, 'name') == 0 then return 'missing' end
if redis.call('ZSCORE', people, ARGV[2]) then return '' end
local field, open = 'invite:' .. ARGV[1], 0
for _, other in ipairs(redis.call('HKEYS', hash)) do
  if other ~= field and string.sub(other, 1, 7) == 'invite:' then
    local invitation = cjson.decode(redis.call('HGET', hash, other))
    if invitation.expiresAt <= now or invitation.from == ARGV[2] then redis.call('HDEL', hash, other) else open = open + 1 end
  end
end
if open >= tonumber(ARGV[4]) then return 'full' end
redis.call('HSET', hash, field, ARGV[3])
changed()
return ''
`;

/** ARGV: the other player, the limit, or -1 to unblock. Returns 0 if the list is full. */
const BLOCK = `#!lua
${LOG_LUA}
if ARGV[2] == '-1' then
  redis.call('ZREM', people, ARGV[1])
elseif not redis.call('ZSCORE', people, ARGV[1]) then
  if redis.call('ZCARD', people) >= tonumber(ARGV[2]) then return 0 end
  redis.call('ZADD', people, 0, ARGV[1])
end
changed()
dropIfBare()
return 1
`;

/** ARGV: a cursor of the player's whispers. */
const MARK_DELIVERED = `#!lua flags=allow-oom
${LOG_LUA}
local before = redis.call('HGET', hash, 'delivered')
if before and precedes(before, ARGV[1]) then redis.call('HSET', hash, 'delivered', ARGV[1]) end
`;

/** What is kept about each player. Every change is pushed to the player's gateway. */
export class Players {
  readonly #link: Link;
  readonly #keys: Keys;
  readonly #leases: Leases;
  readonly #load;
  readonly #change;
  readonly #invite;
  readonly #block;
  readonly #markDelivered;

  constructor(link: Link, keys: Keys, leases: Leases) {
    this.#link = link;
    this.#keys = keys;
    this.#leases = leases;
    this.#load = link.script<[string[], string[]]>(LOAD);
    this.#change = link.script<null>(CHANGE);
    this.#invite = link.script<'' | 'missing' | 'full'>(INVITE);
    this.#block = link.script<number>(BLOCK);
    this.#markDelivered = link.script<null>(MARK_DELIVERED);
  }

  /** A player who was never seen has a record without a name. */
  async load(player: string): Promise<{ record: PlayerRecord; blocks: string[] }> {
    const [fields, blocks] = await this.#load(this.#keysOf(player), []);
    return { record: parsePlayerRecord(fields), blocks };
  }

  /** Sets fields of the record (see `PlayerRecord`) to the JSON of their values; undefined deletes a field. */
  async change(player: string, fields: Record<string, unknown>): Promise<void> {
    const args = Object.entries(fields).flatMap(([field, value]) => [field, JSON.stringify(value) ?? '']);
    await this.#change(this.#keysOf(player), args);
  }

  async describe(players: string[]): Promise<Member[]> {
    const [live, ...found] = await Promise.all([
      this.#leases.live(),
      ...players.map((player) =>
        this.#link.send((redis) => redis.hmget(this.#keys.player(player).key, 'name', 'gateway')),
      ),
    ]);
    return players.map((player, i) => {
      const [name, gateway] = found[i]!;
      return { player, name: name ?? player, online: live.has(gateway ?? '') };
    });
  }

  /** An invitation from someone whom the player blocks is dropped, and the inviter is not told. */
  async invite(player: string, channel: string, invitation: Invitation): Promise<void> {
    const args = [channel, invitation.from, JSON.stringify(invitation), OPEN_INVITATIONS];
    const verdict = await this.#invite(this.#keysOf(player), args);
    if (verdict === 'missing') throw new Refusal('not_found', 'that player has never connected');
    if (verdict === 'full') throw new Refusal('full', `that player has ${OPEN_INVITATIONS} open invitations`);
  }

  async block(player: string, other: string, limit: number): Promise<void> {
    const added = await this.#block(this.#keysOf(player), [other, limit]);
    if (!added) throw new Refusal('full', `a player may block at most ${limit} others`);
  }

  async unblock(player: string, other: string): Promise<void> {
    await this.#block(this.#keysOf(player), [other, -1]);
  }

  async markDelivered(player: string, cursor: string): Promise<void> {
    await this.#markDelivered(this.#keysOf(player), [cursor]);
  }

  #keysOf(player: string): string[] {
    return keysOf(this.#keys.player(player));
  }
}
