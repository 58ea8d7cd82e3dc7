// How fast workers clear one webhook's events, each worker being the built command in a process of its own.
//   npm run build && npx tsx test/bench/webhooks.ts [--workers 1,4] [--events 2000] [--delay 100]
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { resolveSettings, WEBHOOK_DEFAULTS } from '@earshot/protocol';
import { openStore } from '@earshot/store';
import { Backlogs } from '@earshot/store/jobs/backlogs';
import { deliveryOf, webhookTable } from '@earshot/store/jobs/webhook-events';
import { pino } from 'pino';
import { end } from '../support/processes.ts';
import { startRedis } from '../support/redis.ts';
import { until } from '../support/until.ts';
import { Endpoint } from '../worker/endpoint.ts';
import { spawnWorker } from '../worker/worker-process.ts';

const { values } = parseArgs({
  options: {
    workers: { type: 'string', default: '1,4' },
    events: { type: 'string', default: '2000' },
    delay: { type: 'string', default: '100' },
  },
});
const [events, delayMs] = [Number(values.events), Number(values.delay)];

/** From the first event entering the backlog to the endpoint's last answer. */
async function secondsToClear(workerCount: number): Promise<number> {
  const redis = await startRedis();
  const store = await openStore(resolveSettings({ redis: { url: redis.url } }), pino({ level: 'silent' }));
  const endpoint = await new Endpoint(() => (delayMs > 0 ? sleep(delayMs, 204) : 204)).start();
  const secret = `whsec_${'A'.repeat(44)}`;
  await webhookTable(store).set('bench', {
    ...WEBHOOK_DEFAULTS,
    url: endpoint.url,
    events: ['message.sent'],
    secret,
    createdAt: 0,
  });
  const workers = await Promise.all(Array.from({ length: workerCount }, () => spawnWorker(redis.url)));
  try {
    const backlogs = new Backlogs(store);
    const all = Array.from({ length: events }, () =>
      deliveryOf(store, 'message.sent', `{"text":"${'x'.repeat(150)}"}`),
    );
    const start = performance.now();
    for (let at = 0; at < events; at += 250) await backlogs.push('bench', all.slice(at, at + 250));
    await until(() => endpoint.accepted.length >= events, { what: 'the deliveries', seconds: 300, everyMs: 25 });
    const seconds = (performance.now() - start) / 1000;
    const distinct = new Set(endpoint.calls.map(({ id }) => id)).size;
    if (distinct !== events || endpoint.calls.length !== events)
      throw new Error(`${distinct} events came in ${endpoint.calls.length} calls`);
    return seconds;
  } finally {
    await Promise.all([...workers.map((worker) => end(worker)), store.close()]);
    endpoint.close();
    await redis.stop();
  }
}

let first: number | undefined;
for (const workers of values.workers.split(',').map(Number)) {
  const seconds = await secondsToClear(workers);
  first ??= seconds;
  console.log(`${workers} workers: ${Math.round(events / seconds)} events a second, ${(first / seconds).toFixed(2)}×`);
}
