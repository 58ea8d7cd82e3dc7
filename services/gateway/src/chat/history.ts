import { compareCursors, isSpokenInScene, type MessageEvent, type OpResult, Refusal } from '@earshot/protocol';
import { AUTHOR_ONLY, parseEntry, type RawPage, type ReadLimit, type Store } from '@earshot/store';
import type { Feed } from '../logs/feed.ts';
import type { Subscriptions } from '../logs/subscriptions.ts';
import type { Handlers } from '../sessions/handlers.ts';
import type { Session } from '../sessions/session.ts';
import { fitReply, PAGE_BYTES } from '../transport/pages.ts';
import { PRICES } from '../transport/prices.ts';
import { checkPartner, readerOf, whispersWith } from './whisper-history.ts';

const DEFAULT_LIMIT = 50;
/** These bound the work of one op when most of a log is hidden from the player. The page is then short, or empty. */
const READS_PER_PAGE = 3;
const ENTRIES_PER_READ = 256;
/** A further read means that entries were hidden, so it allows for more of them. */
const SPARE_ENTRIES = 64;

type Page = OpResult<'history'>;
type Read = (feed: Feed, cursor: string | undefined, limit: ReadLimit) => Promise<RawPage>;

export function historyHandlers(store: Store, subscriptions: Subscriptions): Pick<Handlers, 'history'> {
  const read = sharedReads(store);
  return {
    async history(session, { channel, with: partner, before, limit = DEFAULT_LIMIT }) {
      checkPartner(channel, partner);
      const feed = await readableFeed(store, subscriptions, session, channel);
      const reader = partner === undefined ? read : readerOf(store, await whispersWith(store, session, feed, partner));
      const { hasPassedEdit, ...found } = await readPage(reader, feed, session, before, limit);
      const page = pageAfter(found, subscriptions.find(session, channel)?.historyStart);
      // An edit follows its message, so a read of everything from the log's end has passed it.
      const isFromEnd = before === undefined && partner === undefined;
      return isFromEnd && !hasPassedEdit ? page : withEdits(store, feed, session, page);
    },
  };
}

function pageAfter(page: Page, start: string | undefined): Page {
  if (start === undefined) return page;
  const messages = page.messages.filter(({ cursor }) => compareCursors(cursor!, start) > 0);
  return { messages, next: page.next && compareCursors(page.next, start) > 0 ? page.next : null };
}

/** Longer texts may push the oldest messages to the next page. */
async function withEdits(store: Store, { log }: Feed, session: Session, page: Page): Promise<Page> {
  // Other readers share these messages, and may not see the same edits.
  const messages = page.messages.map((message) => ({ ...message }));
  const bytes = await store.revisions.applyEdits(log, messages, session.id);
  session.connection.charge(PRICES.logRead + PRICES.logEntry * messages.length + PRICES.logByte * bytes);
  const fitting = bytes === 0 ? messages : fitReply(messages.toReversed()).reverse();
  return { messages: fitting, next: fitting.length < messages.length ? fitting[0]!.cursor! : page.next };
}

/** Asks the roster itself, since a removal may still be on its way to this gateway. */
async function readableFeed(
  store: Store,
  subscriptions: Subscriptions,
  session: Session,
  channel: string,
): Promise<Feed> {
  if (channel === 'whisper') return subscriptions.mailboxOf(session);
  if (isSpokenInScene(channel)) throw new Refusal('bad_request', `${channel} chat has no history`);
  const feed = await subscriptions.requireFeed(session, channel);
  if (channel === 'world' || (await store.channels.inspect(channel, [session.id])).belongs[0]) return feed;
  throw new Refusal('forbidden', `you are not in ${channel}`);
}

/** Players who ask for the same entries in one turn of the event loop, as all do after a restart, share one read. */
function sharedReads(store: Store): Read {
  const reads = new Map<string, Promise<RawPage>>();
  return ({ log, settings }, cursor, limit) => {
    if (limit.hiddenAuthors.length > 0) return store.logs.rawPageBefore(log, settings, cursor, limit);
    if (reads.size === 0) setImmediate(() => reads.clear());
    const key = `${cursor} ${limit.entries} ${limit.bytes} ${log.key}`;
    if (!reads.has(key)) reads.set(key, store.logs.rawPageBefore(log, settings, cursor, limit));
    return reads.get(key)!;
  };
}

async function readPage(
  read: Read,
  feed: Feed,
  session: Session,
  before: string | undefined,
  limit: number,
): Promise<Page & { hasPassedEdit: boolean }> {
  const newestFirst: MessageEvent[] = [];
  let hasPassedEdit = false;
  const page = (next: string | null): Page & { hasPassedEdit: boolean } => ({
    messages: newestFirst.reverse(),
    next,
    hasPassedEdit,
  });
  const { player } = session;
  const isWhispers = feed.log.channel === 'whisper';
  const blocked = new Set<string>();
  let [cursor, bytes] = [before, 0];
  for (let reads = 0; reads < READS_PER_PAGE; reads++) {
    // One entry more than the page needs shows whether another page follows.
    const { entries, next } = await read(feed, cursor, {
      entries: Math.min(limit - newestFirst.length + 1 + reads * SPARE_ENTRIES, ENTRIES_PER_READ),
      bytes: Math.max(PAGE_BYTES - bytes, 0) + 1,
      hiddenAuthors: [...blocked],
    });
    // A read that returned little may have passed over much.
    session.connection.charge(PRICES.logRead + PRICES.logEntry * entries.length + PRICES.logByte * PAGE_BYTES);
    for (const entry of entries) {
      const { cursor: at, author, kind, line } = entry;
      const isShown = player.hears(author, line.startsWith(AUTHOR_ONLY)) && player.receives(author, kind, isWhispers);
      if (isShown) entry.parsed ??= parseEntry(at, line);
      const stored = isShown ? entry.parsed : undefined;
      if (stored?.edit) hasPassedEdit = true;
      if (stored?.message) {
        bytes += stored.bytes + 1;
        if (newestFirst.length === limit || (bytes > PAGE_BYTES && newestFirst.length > 0)) return page(cursor!);
        newestFirst.push(stored.message);
      } else if (!player.hears(author, false)) {
        blocked.add(author!);
      }
      cursor = at;
    }
    if (next === undefined) return page(null);
    cursor = next;
  }
  return page(cursor!);
}
