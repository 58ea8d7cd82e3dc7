import { type Announcement, quote, Refusal } from '@earshot/protocol';
import type { Store } from '../store.ts';
import type { WatchedTable } from '../tables/watched-table.ts';
import { type Consumer, type Queues, RETRYING } from './queues.ts';

const QUEUE = 'announcements';
const MAX_ANNOUNCEMENTS = 1000;
const CONCURRENCY = 8;
const JOB_OPTIONS = { ...RETRYING, attempts: 300, removeOnComplete: true, removeOnFail: true };

export type AnnouncementRow = Omit<Announcement, 'id' | 'nextAt'>;

/** Scheduled messages. The table is the source of truth; a job only says that a row is due, and can be recreated. */
export class Announcements {
  readonly #queues: Queues;
  readonly #table: WatchedTable<AnnouncementRow>;
  /** Each cron schedule's next occurrence. Working one out is most of the cost of listing it. */
  readonly #nextTimes = new Map<string, number>();

  constructor(store: Store, queues: Queues) {
    this.#queues = queues;
    this.#table = store.table('announcements');
  }

  async add(id: string, row: AnnouncementRow): Promise<Announcement> {
    const announcement = await this.#describe(id, row);
    if ((await this.#table.count()) >= MAX_ANNOUNCEMENTS)
      throw new Refusal('full', `there are already ${MAX_ANNOUNCEMENTS} announcements`);
    await this.#table.set(id, row);
    try {
      await this.#schedule(id, row);
    } catch (error) {
      await this.#table.delete(id);
      throw error;
    }
    return announcement;
  }

  /** In order of id. */
  async page(after: string | undefined, limit: number): Promise<Announcement[]> {
    const rows = await this.#table.page(after, limit);
    return Promise.all([...rows].map(([id, row]) => this.#describe(id, row)));
  }

  /** Returns whether it existed. */
  async delete(id: string): Promise<boolean> {
    if (!(await this.#table.delete(id))) return false;
    await this.#queues.use(QUEUE, (queue) => Promise.all([queue.removeJobScheduler(id), queue.remove(id)]));
    return true;
  }

  /** Schedules the rows that have no job, as when an admin died between the two writes. */
  async reconcile(): Promise<void> {
    for (const [id, row] of await this.#table.all()) {
      const scheduled = row.cron && (await this.#queues.use(QUEUE, (queue) => queue.getJobScheduler(id)));
      if (!scheduled) await this.#schedule(id, row);
    }
  }

  /** `announce` may run more than once for one occurrence. It gets the same `key` each time. */
  consume(announce: (row: AnnouncementRow, key: string) => Promise<void>): Promise<Consumer> {
    return this.#queues.consume<string>(QUEUE, { concurrency: CONCURRENCY }, async ({ id: occurrence, data: id }) => {
      const row = await this.#table.get(id);
      if (!row) return this.#queues.use(QUEUE, (queue) => queue.removeJobScheduler(id));
      await announce(row, `announcement:${occurrence}`);
      return row.cron ? undefined : this.#table.delete(id);
    });
  }

  async #describe(id: string, row: AnnouncementRow): Promise<Announcement> {
    if (!row.cron) return { id, ...row, nextAt: Date.parse(row.at!) };
    const schedule = `${row.timeZone} ${row.cron}`;
    let nextAt = this.#nextTimes.get(schedule) ?? 0;
    if (nextAt <= Date.now()) {
      nextAt = await nextOccurrence(row.cron, row.timeZone!);
      if (this.#nextTimes.size >= 2 * MAX_ANNOUNCEMENTS) this.#nextTimes.clear();
      this.#nextTimes.set(schedule, nextAt);
    }
    return { id, ...row, nextAt };
  }

  async #schedule(id: string, { at, cron, timeZone }: AnnouncementRow): Promise<void> {
    await this.#queues.use(QUEUE, (queue) =>
      cron
        ? queue.upsertJobScheduler(
            id,
            { pattern: cron, tz: timeZone! },
            { name: 'announce', data: id, opts: JOB_OPTIONS },
          )
        : queue.add('announce', id, { ...JOB_OPTIONS, jobId: id, delay: Math.max(0, Date.parse(at!) - Date.now()) }),
    );
  }
}

async function nextOccurrence(pattern: string, tz: string): Promise<number> {
  const { defaultRepeatStrategy } = await import('bullmq');
  try {
    const next = defaultRepeatStrategy(Date.now(), { pattern, tz });
    if (next === undefined) throw new Error('no date fits it');
    return next;
  } catch (error) {
    throw new Refusal('bad_request', `cron ${quote(pattern)} cannot be used: ${(error as Error).message}`);
  }
}
