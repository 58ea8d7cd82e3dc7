import type { Settings, Task } from '@earshot/protocol';
import type { Store } from '@earshot/store';
import { Announcements } from '@earshot/store/jobs/announcements';
import { ExportFiles } from '@earshot/store/jobs/export-files';
import { PeriodicJobs } from '@earshot/store/jobs/periodic-jobs';
import { type Consumer, Queues } from '@earshot/store/jobs/queues';
import { type TaskContext, Tasks } from '@earshot/store/jobs/tasks';
import { Deliveries } from '@earshot/store/webhooks/deliveries';
import { WebhookEvents, webhookTable } from '@earshot/store/webhooks/events';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import { announcer } from './announce.ts';
import { collectGarbage } from './collect-garbage.ts';
import { Eraser } from './erase.ts';
import { Exporter } from './export.ts';
import { between, type Counts, type JobParts, type Progress } from './job.ts';
import { JobMetrics } from './job-metrics.ts';
import { repeat } from './repeat.ts';
import { applyRetention } from './retention.ts';
import { sweepGateways } from './sweep.ts';
import { deliverWebhooks } from './webhooks.ts';

const ENQUEUE_MS = 5000;
const HOUR_MS = 3_600_000;

export interface WorkerOptions {
  settings: Settings;
  store: Store;
  logger: Logger;
  metrics: Registry;
}

export interface Worker {
  /** Gives running jobs 3 s to finish, and leaves the rest to other workers. The store stays open. */
  close(): Promise<void>;
}

export async function startWorker({ settings, store, logger, metrics }: WorkerOptions): Promise<Worker> {
  const queues = new Queues(store, logger);
  // An announcement needs free memory. While Redis is full its queue waits, so a cron's missed occurrences merge into
  // one.
  const announcementQueues = new Queues(store, logger, 'wait');
  const deliveries = new Deliveries(store, queues);
  const parts: JobParts = { settings, store, logger, deliveries, events: new WebhookEvents(store) };
  const jobMetrics = new JobMetrics(logger, metrics);
  const announcements = new Announcements(store, announcementQueues);
  const [tasks, periodicJobs] = [new Tasks(queues), new PeriodicJobs(queues)];
  const [announce, exporter, eraser] = [announcer(parts), new Exporter(parts), new Eraser(parts)];

  const cleanUp = async (progress: Progress): Promise<Counts> => {
    await Promise.all([tasks.forgetOld(), new ExportFiles(store).forgetExpired()]);
    for (const webhook of (await webhookTable(store).all()).keys()) await deliveries.forgetOldFailures(webhook);
    return {
      ...(await collectGarbage(parts, between(progress, 0, 0.5))),
      ...(await applyRetention(parts, between(progress, 0.5, 1))),
    };
  };
  const runTask = (task: Task, { id, progress }: TaskContext): Promise<Counts> => {
    if (task.kind === 'export') return exporter.run(id, task, progress);
    return task.kind === 'erasure' ? eraser.run(task, progress) : cleanUp(progress);
  };
  const schedule: Record<string, [everyMs: number, run: (progress: Progress) => Promise<unknown>]> = {
    sweep: [10_000, (progress) => sweepGateways(parts, progress)],
    members: [10_000, () => store.rosters.events.recover()],
    mend: [60_000, () => announcements.reconcile()],
    cleanup: [HOUR_MS, cleanUp],
  };

  // Start the webhooks first. Only they can fail to start, and a failure must leave nothing running.
  const consumers: Consumer[] = [
    await deliverWebhooks(parts, jobMetrics),
    await announcements.consume((row, key) => jobMetrics.track('announcement', {}, () => announce(row, key))),
    await tasks.consume((task, job) => jobMetrics.track(task.kind, { id: job.id }, () => runTask(task, job))),
    await periodicJobs.consume((name, signal) =>
      jobMetrics.track(name, {}, () => schedule[name]![1](async () => signal.throwIfAborted())),
    ),
  ];
  const stopEnqueuing = repeat(logger, async () => {
    for (const [name, [everyMs]] of Object.entries(schedule)) await periodicJobs.enqueue(name, everyMs);
    return ENQUEUE_MS;
  });
  logger.info('the worker is running');
  return {
    async close(): Promise<void> {
      await Promise.all([stopEnqueuing(), ...consumers.map((consumer) => consumer.close())]);
      queues.close();
      announcementQueues.close();
    },
  };
}
