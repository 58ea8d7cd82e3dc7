import { type MessageEvent, type OpResult, Refusal } from '@earshot/protocol';
import type { Store, Stored } from '@earshot/store';
import type { Feed } from '../logs/feed.ts';
import type { Player } from '../players/player.ts';
import type { Handlers } from '../wire/dispatch.ts';
import { PAGE_BYTES } from '../wire/pages.ts';
import type { Memberships } from './memberships.ts';

const DEFAULT_LIMIT = 50;
const ENTRIES_PER_READ = 64;
/** Bounds the work of one op when most of a log is hidden from the player. */
const READS_PER_PAGE = 16;

type Read = (feed: Feed, cursor: string | undefined, count: number) => Promise<Stored[]>;

export function historyHandlers(store: Store, memberships: Memberships): Handlers {
  const read = sharedReads(store);
  return {
    async history(player, { channel, before, limit = DEFAULT_LIMIT }) {
      return readPage(read, await readableFeed(store, memberships, player, channel), player, before, limit);
    },
  };
}

/** Asks the roster itself, since a removal may still be on its way to this gateway. */
export async function readableFeed(
  store: Store,
  memberships: Memberships,
  player: Player,
  channel: string,
): Promise<Feed> {
  if (channel === 'whisper') return player.mailbox.feed;
  if (channel === 'local') throw new Refusal('bad_request', 'local chat has no history');
  const feed = await memberships.feedOf(player, channel);
  if (channel === 'world' || (await store.channels.inspect(channel, [player.id])).belongs[0]) return feed;
  throw new Refusal('forbidden', `you are not in ${channel}`);
}

/** Players who ask for the same entries in one turn of the event loop, as all do after a restart, share one read. */
function sharedReads(store: Store): Read {
  const reads = new Map<string, Promise<Stored[]>>();
  return ({ log, keeping }, cursor, count) => {
    if (reads.size === 0) setImmediate(() => reads.clear());
    const key = `${cursor} ${count} ${log.key}`;
    if (!reads.has(key)) reads.set(key, store.logs.before(log, keeping, cursor, count));
    return reads.get(key)!;
  };
}

async function readPage(
  read: Read,
  feed: Feed,
  player: Player,
  before: string | undefined,
  limit: number,
): Promise<OpResult<'history'>> {
  const newestFirst: MessageEvent[] = [];
  const page = (next: string | null): OpResult<'history'> => ({ messages: newestFirst.reverse(), next });
  const count = Math.min(limit + 1, ENTRIES_PER_READ);
  let [cursor, bytes] = [before, 0];
  for (let reads = 0; reads < READS_PER_PAGE; reads++) {
    const entries = await read(feed, cursor, count);
    for (const entry of entries) {
      if (entry.message && player.hears(entry.message.from, entry.authorOnly)) {
        bytes += entry.bytes + 1;
        if (newestFirst.length === limit || (bytes > PAGE_BYTES && newestFirst.length > 0)) return page(cursor!);
        newestFirst.push(entry.message);
      }
      cursor = entry.cursor;
    }
    if (entries.length < count) return page(null);
  }
  return page(cursor!);
}
