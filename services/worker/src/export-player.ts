import type { Log, LogEntry, Store } from '@earshot/store';
import { type LogKey, streamIn, walkLogKeys } from '@earshot/store/jobs/keyspace';
import { type Fact, type PlayerData, reportFacts } from '@earshot/store/jobs/player-data';
import { restore } from '@earshot/store/logs/messages-before';
import type { Exported } from './export-formats.ts';
import { type ExportReader, exported } from './export-logs.ts';
import { between, type Progress } from './job.ts';

/** A part of an export. */
export interface Page {
  messages?: Exported[];
  facts?: Fact[];
}

/** What only moderators see of a message. */
interface Original {
  typed?: string | undefined;
  place?: object | undefined;
}

/** Exports everything stored about a player. Their messages come first, without duplicates. */
export class PlayerExport {
  readonly #store: Store;
  readonly #player: string;
  readonly #reader: ExportReader;
  readonly #data: PlayerData;
  /** Detects duplicates. A message may be in any of two players' logs, a channel's evidence and reports. */
  readonly #written = new Set<string>();
  readonly #originals = new Map<string, Fact>();
  readonly #facts: Fact[] = [];

  constructor(store: Store, reader: ExportReader, data: PlayerData, player: string) {
    this.#store = store;
    this.#player = player;
    this.#reader = reader;
    this.#data = data;
  }

  async *pages(progress: Progress): AsyncGenerator<Page> {
    const own = this.#store.keys.player(this.#player);
    yield* this.#readLog(own, undefined, between(progress, 0, 0.05));
    const others = (await this.#search(between(progress, 0.05, 0.8))).filter(({ key }) => key !== own.key);
    for (const [done, log] of others.entries()) {
      yield* this.#readLog(log, this.#player, () => progress(0.8 + (0.2 * done) / others.length));
    }
    yield* this.#readReports();
    for await (const fact of this.#data.own(this.#player)) yield { facts: [fact] };
    yield { facts: [...this.#originals.values(), ...this.#facts] };
    for await (const fact of this.#data.audit(this.#player)) yield { facts: [fact] };
  }

  /** Returns the logs that hold the player's messages, and notes what others' records and channels hold about them. */
  async #search(progress: Progress): Promise<Log[]> {
    const logs = new Map<string, Log>();
    const facts = new Map<string, Fact[]>();
    const look = async (found: LogKey): Promise<void> => {
      const log = streamIn(found);
      if (log && (await this.#reader.holds(log, this.#player))) logs.set(log.key, log);
      if (found.suffix !== '') return;
      const held = await (found.player === undefined
        ? this.#data.restrictionsIn(found.log.channel, this.#player)
        : this.#data.invitationsIn(found.key, found.player, this.#player));
      if (held.length > 0) facts.set(found.key, held);
    };
    await walkLogKeys(this.#store, look, progress);
    this.#facts.push(...[...facts.values()].flat());
    return [...logs.keys()].sort().map((key) => logs.get(key)!);
  }

  async *#readLog(log: Log, author: string | undefined, progress: Progress): AsyncGenerator<Page> {
    for await (const page of this.#reader.pages(log, author, progress)) {
      const entries = page.flatMap((entry) => this.#withDeleted(entry));
      for (const entry of entries) this.#noteEdit(entry);
      yield {
        messages: entries.flatMap((stored) => exported(stored).filter((message) => this.#include(message, stored))),
      };
    }
  }

  /** A deleted message is still stored, so its author gets it. Its recipient does not. */
  #withDeleted(entry: LogEntry): LogEntry[] {
    const deleted = entry.deletedCopy && restore(entry.deletedCopy);
    return deleted?.message.from === this.#player ? [deleted, ...deleted.edits] : [entry];
  }

  /** A whisper's edit is in both players' logs, with different times, so edits are keyed by id and text. */
  #noteEdit({ edit, typed }: LogEntry): void {
    if (!edit) return;
    const { id, at, channel, from, text } = edit;
    const fact = {
      kind: 'edit',
      at,
      channel,
      message: id,
      from,
      text,
      typed: from === this.#player ? typed : undefined,
    };
    this.#originals.set(`${id} ${text}`, fact);
  }

  /** The copies in reports look like any other message, so they do not show which one was reported. */
  async *#readReports(): AsyncGenerator<Page> {
    for await (const report of this.#data.reports(this.#player)) {
      this.#facts.push(...reportFacts(this.#player, report));
      const quoted = [...report.context, ...(report.message ? [report.message] : [])];
      for (const { typed, place, ...message } of quoted) {
        if (message.from === this.#player && this.#include(message, { typed, place })) yield { messages: [message] };
      }
    }
  }

  /** Returns whether the message is new to this export. The player must not see another author's unfiltered text. */
  #include({ id, at, channel, from }: Exported, { typed, place }: Original): boolean {
    if (from === this.#player && (typed ?? place) !== undefined) {
      this.#originals.set(id, { kind: 'original', at, channel, message: id, typed, place });
    }
    if (this.#written.has(id)) return false;
    this.#written.add(id);
    return true;
  }
}
