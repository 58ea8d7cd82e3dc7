import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { token, useWorld } from '../support/world.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');
const world = useWorld({}, 1);
const patiently = { timeout: 40_000, interval: 100 };

async function footprint() {
  const [gateway] = world.gateways;
  return {
    connections: await gateway!.metric('earshot_connections'),
    subscriptions: await gateway!.metric('earshot_subscriptions'),
    topics: (await world.redis.call<string[]>('pubsub', 'shardchannels')).sort(),
    keys: (await world.redis.call<string[]>('keys', '*')).sort(),
  };
}

function heapBytes() {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

async function footprintAfterVisit(id: string) {
  await (await world.connect(0, { id })).leave();
  await until(async () => (await footprint()).keys.every((key) => !key.includes('{gateway:')));
  return footprint();
}

test('a socket that closes while hello or join waits for Redis leaves nothing behind', async () => {
  const before = await footprintAfterVisit('hasty');
  for (const signedIn of [false, true]) {
    const player = await (signedIn ? world.connect(0, { id: 'hasty' }) : world.open(0, 'hasty'));
    const ops = await world.gateways[0]!.metric('earshot_ops_total');
    world.redis.pause();
    if (!signedIn) player.send({ op: 'hello', token: token({ sub: 'hasty' }) });
    player.send([
      { op: 'join', channel: 'room:brief' },
      { op: 'leave', channel: 'room:brief' },
    ]);
    await until(async () => (await world.gateways[0]!.metric('earshot_ops_total')) > ops);
    player.socket.terminate();
    await player.closed();
    world.redis.resume();
    await expect.poll(footprint, patiently).toEqual(before);
  }
});

test('after a walk through 10,000 cells, subscriptions, keys and heap are back where they began', async () => {
  const before = await footprintAfterVisit('walker');
  const heapBefore = heapBytes();
  const walker = await world.connect(0, { id: 'walker', pos: [0, 0] });
  for (let cell = 0; cell < 10_000; cell += 250) {
    walker.send(Array.from({ length: 250 }, (_, i) => ({ op: 'move', pos: [(cell + i) * 300, 0] })));
    await walker.ok({ op: 'ping' });
  }
  expect((await footprint()).subscriptions).toBeGreaterThan(before.subscriptions + 100);
  await walker.leave();
  await expect.poll(footprint, patiently).toEqual(before);
  expect(heapBytes() - heapBefore).toBeLessThan(1_500_000);
});
