import { setTimeout as sleep } from 'node:timers/promises';
import { type FailedDelivery, Refusal, type WebhookCounts } from '@earshot/protocol';
import type { Job } from 'bullmq';
import { inSlices } from '../slices.ts';
import type { Store } from '../store.ts';
import { Backlogs, type Delivery, type Waiting } from './backlogs.ts';
import { type Consumer, type Queues, RETRYING } from './queues.ts';

/** How many of a webhook's events are jobs at a time, waiting, running or due for a retry. The rest stay in its backlog. */
export const OPEN_DELIVERIES = 1000;
const FAILED_KEPT = 10_000;
const FAILED_DAYS = 7;
const PAGE = 250;

const queueOf = (webhook: string): string => `webhook:${webhook}`;

/** Each webhook's events, from its backlog until they are delivered. Each webhook has a queue of its own. */
export class Deliveries {
  readonly #queues: Queues;
  readonly #backlogs: Backlogs;

  constructor(store: Store, queues: Queues) {
    this.#queues = queues;
    this.#backlogs = new Backlogs(store);
  }

  /** Makes jobs of the oldest events in the backlog, as far as there is room. Returns how many. */
  admit(webhook: string, attempts: number): Promise<number> {
    const opts = { ...RETRYING, attempts, removeOnComplete: true, removeOnFail: FAILED_KEPT };
    return this.#backlogs.handOver(webhook, async () => {
      const open = await this.#queues.use(queueOf(webhook), (queue) =>
        queue.getJobCountByTypes('wait', 'active', 'delayed'),
      );
      if (open >= OPEN_DELIVERIES) return [];
      const oldest = await this.#backlogs.page(webhook, Math.min(PAGE, OPEN_DELIVERIES - open));
      const jobs = oldest.map(({ id, body }) => ({ name: 'deliver', data: body, opts: { ...opts, jobId: id } }));
      await this.#queues.use(queueOf(webhook), (queue) => queue.addBulk(jobs));
      return oldest;
    });
  }

  consume(
    webhook: string,
    concurrency: number,
    deliver: (delivery: Delivery, signal: AbortSignal) => Promise<void>,
  ): Promise<Consumer> {
    return this.#queues.consume<string | null>(queueOf(webhook), concurrency, async ({ id, data }, signal) => {
      if (typeof data === 'string') await deliver({ id: id!, body: data }, signal);
    });
  }

  async count(webhook: string): Promise<WebhookCounts> {
    const [{ waiting, dropped }, jobs] = await Promise.all([
      this.#backlogs.count(webhook),
      this.#queues.use(queueOf(webhook), (queue) => queue.getJobCounts('wait', 'active', 'delayed', 'failed')),
    ]);
    return { waiting: waiting + jobs.wait! + jobs.active!, retrying: jobs.delayed!, failed: jobs.failed!, dropped };
  }

  /** Those that were given up, the latest first. */
  async failed(webhook: string, skip: number, limit: number): Promise<{ items: FailedDelivery[]; more: boolean }> {
    const jobs = await this.#queues.use(queueOf(webhook), (queue) => queue.getFailed(skip, skip + limit));
    const kept = jobs.slice(0, limit).filter((job) => typeof job?.data === 'string');
    return { items: kept.map(describeFailed), more: jobs.length > limit };
  }

  /** Gives one failed delivery, or all of them, a new round of attempts. Returns how many. */
  async replay(webhook: string, id?: string): Promise<number> {
    const chosen = await this.#queues.use(queueOf(webhook), async (queue) => {
      if (id === undefined) return queue.getRanges(['failed'], 0, -1, true);
      return (await queue.getJobState(id)) === 'failed' ? [id] : [];
    });
    if (id !== undefined && chosen.length === 0) throw new Refusal('not_found', 'there is no such failed delivery');
    await this.#withJobs(webhook, chosen, (job) =>
      job.retry('failed', { resetAttemptsMade: true }).catch(async (error) => {
        // Otherwise someone else has replayed it meanwhile.
        if (await job.isFailed()) throw error;
      }),
    );
    return chosen.length;
  }

  /** Removes every event whose body matches, wherever it is on its way. Returns how many. */
  async purge(webhook: string, matches: (body: string) => boolean): Promise<number> {
    let purged = 0;
    for (let page: Waiting[] | undefined; page?.length !== 0; ) {
      page = await this.#backlogs.page(webhook, PAGE, page?.at(-1));
      const matching = page.filter(({ body }) => matches(body));
      await this.#backlogs.remove(webhook, matching);
      purged += matching.length;
    }
    // A hand-over that began earlier may still make jobs of what was just removed.
    const turn = await this.#backlogs.turn(webhook);
    while (turn !== null && turn === (await this.#backlogs.turn(webhook))) await sleep(20);

    const ids = await this.#queues.use(queueOf(webhook), (queue) =>
      queue.getRanges(['wait', 'active', 'delayed', 'failed'], 0, -1),
    );
    await this.#withJobs(webhook, ids, async (job) => {
      if (typeof job.data !== 'string' || !matches(job.data)) return;
      purged++;
      // A running job cannot be removed. Without its data, it ends at its next attempt.
      await job.updateData(null).catch(unlessGone);
      await job.remove().catch(() => {});
    });
    return purged;
  }

  async forgetOldFailures(webhook: string): Promise<void> {
    const clean = (): Promise<string[]> =>
      this.#queues.use(queueOf(webhook), (queue) => queue.clean(FAILED_DAYS * 86_400_000, PAGE, 'failed'));
    while ((await clean()).length === PAGE);
  }

  async destroy(webhook: string): Promise<void> {
    await this.#backlogs.destroy(webhook);
    await this.#queues.destroy(queueOf(webhook));
  }

  #withJobs(webhook: string, ids: string[], work: (job: Job) => Promise<void>): Promise<void> {
    return inSlices(ids, (id) =>
      this.#queues.use(queueOf(webhook), async (queue) => {
        const job = await queue.getJob(id);
        if (job) await work(job);
      }),
    );
  }
}

function describeFailed({ id, data, attemptsMade, finishedOn, failedReason }: Job<string>): FailedDelivery {
  return { id: id!, event: JSON.parse(data), attempts: attemptsMade, failedAt: finishedOn!, error: failedReason };
}

function unlessGone(error: Error): void {
  if (!error.message.startsWith('Missing key for job')) throw error;
}
