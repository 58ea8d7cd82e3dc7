import type { Message, Page } from '@earshot/protocol/rest';
import { evidenceOf } from '../channels/evidence.ts';
import { LogSearch, type Search } from '../jobs/log-search.ts';
import { retentionCutoff } from '../jobs/retention.ts';
import type { Log } from '../keys.ts';
import { AuthorIndex } from '../logs/author-index.ts';
import { parseEntry, type StoredLine } from '../logs/logs.ts';
import { moderatorCopy, restore, type StoredMessage } from '../logs/messages-before.ts';
import type { Store } from '../store.ts';

/** Few enough that their reads, run back to back, block Redis for only milliseconds. */
const LOGS_AT_ONCE = 8;

export interface MessageQuery {
  search?: string | undefined;
  channel?: string | undefined;
  /** The last message of the page before. */
  after?: Pick<Message, 'at' | 'id'> | undefined;
  limit: number;
}

/** What a player wrote and was whispered, as moderators see it. It reads only the logs that the player has had. */
export class PlayerMessages {
  readonly #store: Store;
  readonly #search: LogSearch;
  readonly #authors: AuthorIndex;

  constructor(store: Store) {
    this.#store = store;
    this.#search = new LogSearch(store);
    this.#authors = new AuthorIndex(store.redis);
  }

  /** Newest first. `next` is the time and the id of the page's last message. */
  async page(player: string, { search = '', channel, after, limit }: MessageQuery): Promise<Page<Message>> {
    const wanted = fold(search);
    const matches = (message: Message): boolean =>
      (!after || newestFirst(after, message) < 0) && textsOf(message).some((text) => fold(text).includes(wanted));
    const logs = await this.#logsOf(player, channel);
    let found: Message[] = [];
    while (logs.length > 0) {
      const more = await Promise.all(logs.splice(0, LOGS_AT_ONCE).map((log) => this.#read(log, player)));
      found = [...found, ...more.flat().filter(matches)].sort(newestFirst).slice(0, limit + 1);
    }
    const last = found.length > limit ? found[limit - 1] : undefined;
    return { items: found.slice(0, limit), next: last ? `${last.at} ${last.id}` : null };
  }

  async #logsOf(player: string, only: string | undefined): Promise<Log[]> {
    const { channels, keys, players, rosters } = this.#store;
    if (only !== undefined && only !== 'whisper') channels.typeOf(only);
    // In this order, because a channel enters the second list as it leaves the first.
    const joined = (await players.load(player)).record.channels.keys();
    const all = only ? [only] : new Set(['whisper', 'world', ...joined, ...(await rosters.memberships.former(player))]);
    return [...all].map((channel) => (channel === 'whisper' ? keys.player(player) : keys.channel(channel)));
  }

  /** A channel's evidence has some of what its log has lost, as when a team has broken up. */
  async #read(log: Log, player: string): Promise<Message[]> {
    const since = await retentionCutoff(this.#store, log, Date.now());
    const entries = new Map<string, StoredLine>();
    const collect = async (source: Log, search: Search): Promise<void> => {
      for await (const page of this.#search.pages(source, { ...search, since })) {
        for (const entry of page) entries.set(entry[0], entry);
      }
    };
    if (log.channel === 'whisper') {
      await collect(log, {});
    } else {
      const [spans] = await Promise.all([
        this.#authors.spansOf(log, player),
        collect(evidenceOf(log), { author: player }),
      ]);
      for (const [after, until] of spans) await collect(log, { author: player, after, until });
    }
    return messagesIn(entries.values());
  }
}

/** Takes entries from the oldest on, and folds each edit and deletion into its message. */
function messagesIn(entries: Iterable<StoredLine>): Message[] {
  const messages = new Map<string, StoredMessage>();
  for (const stored of entries) {
    const entry = parseEntry(...stored);
    const { message, edit, deletedCopy } = entry;
    if (message) messages.set(message.id, { ...entry, message, edits: [], deleted: undefined });
    if (edit) messages.get(edit.id)?.edits.push(entry);
    const deleted = deletedCopy && restore(deletedCopy);
    if (deleted) messages.set(deleted.message.id, deleted);
  }
  return [...messages.values()].map(moderatorCopy);
}

function textsOf(message: Message): string[] {
  return [message, ...(message.edits ?? [])].flatMap(({ text, typed }) => [text, typed ?? '']);
}

function fold(text: string): string {
  return text.normalize('NFKC').toLowerCase();
}

function newestFirst(a: Pick<Message, 'at' | 'id'>, b: Pick<Message, 'at' | 'id'>): number {
  return b.at - a.at || b.id.length - a.id.length || Number(b.id > a.id) - Number(b.id < a.id);
}
