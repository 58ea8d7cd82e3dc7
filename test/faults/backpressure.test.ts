import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { useWorld } from '../support/world.ts';
import { story } from './rig.ts';

const OUTBOX_BYTES = 256 * 1024;
const world = useWorld(
  { channels: { world: { history: 20_000 } }, delivery: { outboxBytes: OUTBOX_BYTES, drainSeconds: 0 } },
  1,
);

test('a player who stops reading is closed alone, within bounded memory, and resumes without loss', async () => {
  const gateway = world.gateways[0]!;
  const [a, slow] = [await world.connect(0), await world.connect(0)];
  slow.socket.pause();
  const texts: string[] = [];
  while ((await gateway.metric('earshot_closes_total')) === 0 && texts.length < 20_000) {
    const burst = Array.from({ length: 20 }, () => world.unique('m'));
    await Promise.all(burst.map((text) => a.say('world', text, { data: 'd'.repeat(2000) })));
    texts.push(...burst);
    expect(await gateway.metric('earshot_outbox_bytes')).toBeLessThan(2 * OUTBOX_BYTES);
  }
  slow.socket.resume();
  expect(await slow.closed()).toBe(4008);
  const back = await world.connect(0, { id: slow.id, resume: { world: slow.all({ type: 'message' }).at(-1).cursor } });
  await Promise.all([back.hears(texts.at(-1)!), a.hears(texts.at(-1)!)]);
  expect([...story(slow, 'world'), ...story(back, 'world')]).toEqual(texts);
  expect(story(a, 'world')).toEqual(texts);
});

test('a flood is refused and slowed, while a neighbour is served', async () => {
  const gateway = await world.addGateway({ limits: { ops: { burst: 120, perSecond: 60 } } });
  const [flooder, b] = [await world.connect(gateway, { pos: [0, 0] }), await world.connect(gateway, { pos: [0, 0] })];
  const frame = JSON.stringify(Array.from({ length: 500 }, () => ({ op: 'move', pos: [1, 1] })));
  for (let i = 0; i < 1000; i++) flooder.socket.send(frame);
  await flooder.event({ code: 'rate_limited' });
  await b.say('world', 'unbothered');
  await b.hears('unbothered');
  expect(await gateway.metric('earshot_ops_total')).toBeLessThan(50_000);
});

test('sockets that have not said hello are limited, and those that have are not counted', async () => {
  const gateway = await world.addGateway({ limits: { strangers: 2 } });
  for (let i = 0; i < 3; i++) await world.connect(gateway);
  const silent = [await world.open(gateway), await world.open(gateway)];
  await expect(world.open(gateway)).rejects.toThrow(/503/);
  await silent[0]!.leave();
  expect(await until(() => world.connect(gateway).catch(() => false))).toHaveProperty('welcome');
});
