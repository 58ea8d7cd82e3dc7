import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { useWorld } from '../support/world.ts';
import { eventually, gameServer, viewOf } from './sight.ts';

const world = useWorld({ scenes: { default: { view: 40, lineCapacity: 5, graceSeconds: 0.1 }, chat: {} } });
const names = async (...command: [string, ...string[]]) =>
  (await world.redis.call<string[]>(...command)).filter((name) => /polls|seats|views/.test(name)).sort();

test('when everyone has gone, no group, seat or placement is left in Redis', async () => {
  const before = await names('pubsub', 'shardchannels');
  const [server, a, b] = [await gameServer(world, 0), await world.connect(1, { pos: [0, 0] }), await world.connect(0)];
  const entities = ['wolf', b.id, 'absent'].map((id) => ({
    id,
    kind: id === 'wolf' ? id : 'player',
    pos: [1, 1],
    view: 9,
  }));
  await server.ok({ op: 'put', scene: 'default', entities });
  await until(() => viewOf(a).size === 2);
  expect(await names('keys', '*')).not.toEqual([]);
  await Promise.all([server, a, b].map((client) => client.leave()));
  await eventually(async () => {
    expect(await names('pubsub', 'shardchannels')).toEqual(before);
    expect(await names('keys', '*')).toEqual([]);
    expect(await world.redis.call('keys', '*absent*')).toEqual([]);
    expect((await world.store.players.load(b.id)).record.placement).toBeUndefined();
  });
});

test('in a scene without views, moves cause no traffic', async () => {
  const [a, b] = await Promise.all([0, 1].map((gateway) => world.connect(gateway, { scene: 'chat', pos: [0, 0] })));
  const before = await world.redis.stat('cmdstat_spublish');
  for (let x = 1; x <= 200; x++) await a!.ok({ op: 'move', pos: [x / 10, 0] });
  await a!.say('local', 'done');
  await b!.hears('done');
  expect((await world.redis.stat('cmdstat_spublish')) - before).toBeLessThanOrEqual(1);
  expect(b!.all({ type: 'view' })).toEqual([]);
});
