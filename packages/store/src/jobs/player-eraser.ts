import { evidenceOf } from '../channels/evidence.ts';
import { OUTLINE_SUFFIX } from '../conversations/outlines.ts';
import { MARKERS_SUFFIX } from '../conversations/read-markers.ts';
import { keyPart, keysOf, type Log } from '../keys.ts';
import { inForce, type PlayerRecord, type Sanction } from '../players/record.ts';
import type { Store } from '../store.ts';
import { type LogKey, streamIn, walkLogKeys } from './keyspace.ts';
import { LogSearch } from './log-search.ts';
import { StreamRewriter } from './stream-rewriter.ts';

/** The sorted sets of other players and of teams that may list the player. Others' block lists keep the entry. */
const PLAYER_SETS = [':inviters', ':invited', ':friends', ':asked'];

/** KEYS: another player's hash. ARGV: the inviter. An invitation holds the inviter's name. */
const DROP_INVITATIONS = `#!lua flags=allow-oom
for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
  if string.sub(field, 1, 7) == 'invite:' and cjson.decode(redis.call('HGET', KEYS[1], field)).from == ARGV[1] then
    redis.call('HDEL', KEYS[1], field)
  end
end
`;

/**
 * KEYS: those of `keysOf`. ARGV: the generation and rev that the caller read, then the fields and values to keep.
 * Returns 0, and deletes nothing, if the record has changed since.
 */
const DELETE_RECORD = `#!lua flags=allow-oom
local stored = redis.call('HMGET', KEYS[1], 'generation', 'rev')
if (stored[1] or '0') ~= ARGV[1] or (stored[2] or '0') ~= ARGV[2] then return 0 end
redis.call('UNLINK', unpack(KEYS))
for at = 3, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[at], ARGV[at + 1]) end
return 1
`;

/** Removes a player's data from logs and records. Every step is idempotent. */
export class PlayerEraser {
  readonly #store: Store;
  readonly #search: LogSearch;
  readonly #rewriter: StreamRewriter;
  readonly #dropInvitations;
  readonly #deleteRecord;

  constructor(store: Store) {
    this.#store = store;
    this.#search = new LogSearch(store);
    this.#rewriter = new StreamRewriter(store);
    this.#dropInvitations = store.redis.script<null>(DROP_INVITATIONS);
    this.#deleteRecord = store.redis.script<number>(DELETE_RECORD);
  }

  /** Runs steps of an erasure, and resolves once a replica of each primary that has one holds what they did. */
  replicated<Result>(steps: () => Promise<Result>): Promise<Result> {
    const { keys, redis } = this.#store;
    const keyFor = (n: number): string => keys.tagged(`erasure:${n}`);
    return redis.replicas.forSanction(redis.slots?.keyOnEach(keyFor) ?? [keyFor(0)], steps);
  }

  /** Erases the player's messages, idempotency records and invitations everywhere. Returns the number of messages. */
  async eraseTraces(player: string, progress: (share: number) => Promise<void>): Promise<number> {
    const { keys, redis } = this.#store;
    const [own, idempotencySuffix] = [keys.player(player).key, `:receipt:${keyPart(player)}:`];
    let messages = 0;
    const eraseLog = async (log: Log): Promise<void> => {
      const removed = await this.#eraseMessages(log, player);
      messages += removed;
      // A member who just left may have copied them to an evidence stream that the scan has already passed.
      if (removed > 0) await this.#eraseMessages(evidenceOf(log), player);
    };
    const visit = (found: LogKey): Promise<unknown> | undefined => {
      const { key, log, suffix } = found;
      const ownExtra = log.key === own && !keysOf(log).includes(key);
      if (ownExtra || suffix.startsWith(idempotencySuffix)) return redis.send((client) => client.unlink(key));
      if (suffix === ':log') return eraseLog(log);
      const evidence = streamIn(found);
      if (evidence) return this.#eraseMessages(evidence, player);
      if (suffix === OUTLINE_SUFFIX) return this.#store.outlines.forget(key, player);
      if (suffix === MARKERS_SUFFIX) return this.#store.readMarkers.forgetPartner(found.player!, player);
      if (suffix === ':contacts') return this.#store.mailboxes.forgetContact(log, player);
      if (PLAYER_SETS.includes(suffix)) return redis.send((client) => client.zrem(key, player));
      if (suffix !== '') return undefined;
      if (log.channel === 'whisper') return this.#dropInvitations([key], [player]);
      return this.#store.rosters.roles.eraseRestrictions(log.channel, player);
    };
    await walkLogKeys(this.#store, visit, progress);
    return messages;
  }

  async #eraseMessages(log: Log, author: string): Promise<number> {
    let removed = 0;
    for await (const page of this.#search.pages(log, { author })) {
      const cursors = page.map(([cursor]) => cursor);
      removed += await this.#store.logs.remove(log, cursors);
    }
    // Even with no message left, the log may hold the bytes of one that was deleted or trimmed earlier.
    const [, stream, , tombstones] = keysOf(log);
    await this.#rewriter.rewrite(stream, tombstones);
    return removed;
  }

  /** Erases the record, the whispers and the block list. Returns false if `record` is no longer current. */
  async eraseRecord(player: string, record: PlayerRecord, keepSanctions: boolean): Promise<boolean> {
    const kept = keepSanctions ? survivingFields(record) : [];
    const keys = keysOf(this.#store.keys.player(player));
    if (record.name !== undefined) await this.#store.names.unindex(player, record.name);
    return Boolean(await this.#deleteRecord(keys, [record.generation, record.rev, ...kept]));
  }
}

/**
 * The fields that survive an erasure, so that a player cannot use one to escape a sanction or the chat rules that
 * protect them. A sanction's reason may quote the player, so it is dropped.
 */
function survivingFields({ ban, mutes, rules = {}, revokedAt }: PlayerRecord): (string | number)[] {
  const sanctions: [string, Sanction | undefined][] = [['ban', ban]];
  for (const [channel, mute] of mutes) sanctions.push([`mute:${channel}`, mute]);
  const fields = sanctions
    .filter(([, sanction]) => inForce(sanction, Date.now()))
    .flatMap(([field, sanction]) => [field, JSON.stringify({ ...sanction, reason: undefined })]);
  const { layers, ranges, ...chatRules } = rules;
  if (Object.keys(chatRules).length > 0) fields.push('rules', JSON.stringify(chatRules));
  return revokedAt > 0 ? [...fields, 'revokedAt', revokedAt] : fields;
}
