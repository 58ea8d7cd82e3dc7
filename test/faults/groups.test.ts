import { describe, expect, onTestFinished, test } from 'vitest';
import { numbered } from '../support/numbers.ts';
import { type RedisGroup, startCluster, startSentinels } from '../support/redis-groups.ts';
import { until } from '../support/until.ts';
import { World } from '../support/world.ts';
import { allReady, insist, story } from './rig.ts';

const TEAM = 'team:red';

async function setUp(group: RedisGroup) {
  const world = new World({ redis: group.settings });
  onTestFinished(() => world.stop().finally(group.stop));
  await world.start(2);
  const [a, b] = [await world.connect(0, { pos: [9, 9] }), await world.connect(1, { pos: [9, 9] })];
  for (const { id } of [a, b]) await world.store.rosters.add(TEAM, id, 'grant');
  await b.event({ type: 'joined' });
  const talk = async (text: string) => {
    for (const channel of ['world', TEAM]) await insist(a, channel, `${text} ${channel}`);
    await a.ok({ op: 'whisper', to: b.id, text: `${text} whisper` });
    await a.say('local', `${text} local`);
    for (const channel of ['world', TEAM, 'whisper', 'local']) await b.hears(`${text} ${channel}`);
  };
  await talk('before');
  return { world, a, b, talk };
}

describe.each([
  ['Sentinel', startSentinels],
  ['Cluster', startCluster],
])('on %s, with TLS and passwords', { timeout: 120_000 }, (_, start) => {
  test('chat follows the failover of a primary that is paused, and then refuses to be dialled', async () => {
    const group = await start();
    const { world, a, b, talk } = await setUp(group);
    const primary = await group.primaryOf(world.store.keys.channel(TEAM).key);
    await primary.replicated();
    primary.pause();
    await until(() => world.gateways.some(({ store }) => !store.bus.healthy));
    await primary.kill();
    await insist(a, TEAM, 'during');
    await allReady(world, 45);
    await talk('after');
    expect(story(b, TEAM)).toEqual([`before ${TEAM}`, 'during', `after ${TEAM}`]);
  });

  test('what the promoted replica never received is announced as a gap, also to an absent member', async () => {
    const group = await start();
    const { world, a, b } = await setUp(group);
    const { cursor } = await b.hears(`before ${TEAM}`);
    await b.leave();
    const primary = await group.primaryOf(world.store.keys.channel(TEAM).key);
    await primary.replicated();
    const replicaPort = Number(/,port=(\d+)/.exec(await primary.call('info', 'replication'))![1]);
    await group.servers.find(({ port }) => port === replicaPort)!.call('config', 'set', 'masterauth', 'wrong');
    await primary.call('client', 'kill', 'type', 'replica');
    await a.say(TEAM, 'lost');
    await primary.kill();
    await insist(a, TEAM, 'after');
    await allReady(world, 45);
    const back = await world.connect(1, { id: b.id, resume: { [TEAM]: cursor } });
    await back.hears('after');
    expect(story(back, TEAM)).toEqual(['gap', 'after']);
  });
});

test('delivery goes on while the slots of an occupied area and of a busy channel migrate', async () => {
  const cluster = await startCluster();
  const { world, a, b, talk } = await setUp(cluster);
  const held = await Promise.all(cluster.servers.map((server) => server.call<string[]>('pubsub', 'shardchannels')));
  const area = held.flat().find((topic) => /area:default:1:1:1/.test(topic))!;
  const texts = numbered(200);
  const chatter = (async () => {
    for (const text of texts) await insist(a, TEAM, text);
  })();
  for (const key of [world.store.keys.channel(TEAM).key, world.store.keys.player(b.id).key, area]) {
    await cluster.migrate(key);
  }
  await chatter;
  await expect.poll(async () => (await cluster.primaryOf(area)).call('pubsub', 'shardnumsub', area)).toEqual([area, 2]);
  await talk('after');
  expect(story(b, TEAM)).toEqual([`before ${TEAM}`, ...texts, `after ${TEAM}`]);
});
