import type { ExportTask } from '@earshot/protocol';
import { type Log, parseStored, type Store } from '@earshot/store';
import { ExportFiles } from '@earshot/store/jobs/export-files';
import { type Found, walkLogKeys } from '@earshot/store/jobs/keyspace';
import { LogSearch, type Match } from '@earshot/store/jobs/log-search';
import { keptSince, redisTime } from '@earshot/store/jobs/retention';
import { EXPORT_FORMATS, type Exported } from './export-formats.ts';
import { between, type Counts, type JobParts, type Progress } from './job.ts';

export class Exporter {
  readonly #store: Store;
  readonly #search: LogSearch;
  readonly #files: ExportFiles;

  constructor({ store }: JobParts) {
    this.#store = store;
    this.#search = new LogSearch(store);
    this.#files = new ExportFiles(store);
  }

  async run(id: string, { channel, player, format }: ExportTask, progress: Progress): Promise<Counts> {
    const { head, encode } = EXPORT_FORMATS[format];
    const file = await this.#files.create(id, format);
    await file.write(head, player === undefined ? [] : [player]);
    const pages =
      player === undefined
        ? this.#read(this.#store.keys.channel(channel), undefined, progress)
        : this.#readPlayer(player, progress);
    let messages = 0;
    for await (const page of pages) {
      await file.write(
        encode(page),
        page.flatMap(({ from }) => from ?? []),
      );
      messages += page.length;
    }
    return { messages, ...(await file.finish()) };
  }

  /** First the player's own whisper log, then what they wrote in each other log. */
  async *#readPlayer(player: string, progress: Progress): AsyncGenerator<Exported[]> {
    const own = this.#store.keys.player(player);
    // A whisper is in its sender's log and its recipient's, though either may have dropped it by now.
    const whispers = new Set<string>();
    for await (const page of this.#read(own, undefined, between(progress, 0, 0.05))) {
      for (const { id } of page) whispers.add(id);
      yield page;
    }
    const others = (await this.#logsOf(player, between(progress, 0.05, 0.8))).filter(({ key }) => key !== own.key);
    for (const [done, log] of others.entries()) {
      const stay = (): Promise<void> => progress(0.8 + (0.2 * done) / others.length);
      for await (const page of this.#read(log, player, stay)) yield page.filter(({ id }) => !whispers.has(id));
    }
  }

  async #logsOf(author: string, progress: Progress): Promise<Log[]> {
    const logs = new Map<string, Log>();
    const look = async ({ log }: Found): Promise<void> => {
      if (!(await this.#search.pages(log, { author }).next()).done) logs.set(log.key, log);
    };
    await walkLogKeys(this.#store, (found) => (found.suffix === ':log' ? look(found) : undefined), progress);
    return [...logs.keys()].sort().map((key) => logs.get(key)!);
  }

  /** Up to where the log ends now, so that a busy channel's export ends too. */
  async *#read(log: Log, author: string | undefined, progress: Progress): AsyncGenerator<Exported[]> {
    const since = await keptSince(this.#store, log, await redisTime(this.#store));
    const { head } = await this.#store.logs.position(log);
    let first: number | undefined;
    for await (const page of this.#search.pages(log, { author, since, until: head })) {
      first ??= numberOf(page[0]![0]);
      yield page.flatMap(exported);
      await progress((numberOf(page.at(-1)![0]) - first + 1) / (numberOf(head) - first + 1));
    }
  }
}

function numberOf(cursor: string): number {
  return Number(cursor.split('-')[1]);
}

function exported(match: Match): Exported[] {
  const { message, authorOnly } = parseStored(...match);
  if (!message) return [];
  const { type: _, ...fields } = message;
  return [authorOnly ? { ...fields, shadow: true } : fields];
}
