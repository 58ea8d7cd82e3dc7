import { walkLogKeys } from '@earshot/store/jobs/keyspace';
import { startWorker } from '@earshot/worker';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { TestAdmin } from '../support/admin.ts';
import { startCluster, type TestCluster } from '../support/redis-groups.ts';
import { until } from '../support/until.ts';
import { World } from '../support/world.ts';
import { eraseATalkativePlayer } from './erasure-story.ts';
import { addWebhook, runJob } from './support.ts';

let cluster: TestCluster;
let world: World;
const admin = new TestAdmin();

beforeAll(async () => {
  cluster = await startCluster();
  world = await new World({ redis: cluster.settings }).start();
  await Promise.all([admin.start(world), world.addService(startWorker), world.addService(startWorker)]);
}, 120_000);
afterAll(() => world.stop().finally(() => cluster.stop()));

test('on a Cluster, an erasure reaches every node', { timeout: 60_000 }, () => eraseATalkativePlayer(world, admin));

test('on a Cluster, announcements and clean-ups run', async () => {
  const player = await world.connect(0);
  await admin.ok('POST', '/v1/announcements', { channel: 'world', text: 'once', at: new Date().toISOString() });
  const { id } = await admin.ok('POST', '/v1/announcements', { channel: 'world', text: 'often', cron: '* * * * * *' });
  await until(() => player.all({ text: 'often' }).length >= 2);
  await admin.ok('DELETE', `/v1/announcements/${id}`);
  expect(player.all({ text: 'once' })).toHaveLength(1);
  expect(await runJob(admin, '/v1/cleanups')).toMatchObject({ state: 'done' });
});

test('a walk of the keys fails while a slot moves, and deliveries follow the slot', { timeout: 60_000 }, async () => {
  const { id, endpoint } = await addWebhook(world, admin, { events: ['message.sent'] });
  const player = await world.connect(0);
  await player.say('world', 'before');
  await until(() => endpoint.accepted.length === 1);
  const walk = () =>
    walkLogKeys(
      world.store,
      () => undefined,
      async () => {},
    );
  await cluster.migrate(`{jobs:webhook:${id}}`, { midway: () => expect(walk()).rejects.toThrow('moving its slots') });
  await player.say('world', 'after');
  await until(() => endpoint.received('message.sent').some(({ text }) => text === 'after'), { seconds: 40 });
  await walk();
});
