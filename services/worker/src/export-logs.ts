import { sequenceOf } from '@earshot/protocol';
import { type Log, type LogEntry, parseEntry, type Store } from '@earshot/store';
import { LogSearch } from '@earshot/store/jobs/log-search';
import { redisTime, retentionCutoff } from '@earshot/store/jobs/retention';
import { restore } from '@earshot/store/logs/messages-before';
import type { Exported } from './export-formats.ts';
import type { Progress } from './job.ts';

/** Reads logs for an export. */
export class ExportReader {
  readonly #store: Store;
  readonly #search: LogSearch;

  constructor(store: Store) {
    this.#store = store;
    this.#search = new LogSearch(store);
  }

  async holds(log: Log, author: string): Promise<boolean> {
    return !(await this.#search.pages(log, { author }).next()).done;
  }

  /** Reads only up to the log's current end, so that the export of a busy channel finishes. */
  async *pages(log: Log, author: string | undefined, progress: Progress): AsyncGenerator<LogEntry[]> {
    const since = await retentionCutoff(this.#store, log, await redisTime(this.#store));
    const until = await this.#search.last(log);
    let first: number | undefined;
    for await (const page of this.#search.pages(log, { author, since, until })) {
      first ??= sequenceOf(page[0]![0]);
      yield page.map(([cursor, line, typed]) => parseEntry(cursor, line, typed));
      await progress((sequenceOf(page.at(-1)![0]) - first + 1) / (sequenceOf(until) - first + 1));
    }
  }
}

/** Like `exported`, with what players have deleted. Each edit is one more line with its message's id. */
export function exportedVersions(entry: LogEntry): Exported[] {
  const { edit, deletedCopy, authorOnly } = entry;
  if (deletedCopy) {
    const deleted = restore(deletedCopy);
    return [deleted, ...deleted.edits].flatMap(exportedVersions);
  }
  if (!edit) return exported(entry);
  const { type: _, messageCursor: __, ...fields } = edit;
  return [{ ...fields, name: null, editedAt: edit.at, ...(authorOnly && { shadow: true }) }];
}

/** Empty for an entry that is not a message. */
export function exported({ message, authorOnly }: LogEntry): Exported[] {
  if (!message) return [];
  const { type: _, ...fields } = message;
  return [authorOnly ? { ...fields, shadow: true } : fields];
}
