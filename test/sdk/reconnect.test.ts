import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { numbered } from '../support/numbers.ts';
import { startProxy } from '../support/proxy.ts';
import { until } from '../support/until.ts';
import { useWorld } from '../support/world.ts';
import { startPlayer } from './sessions.ts';

const world = useWorld({ channels: { room: { history: 1000 }, brief: { join: 'open', history: 5 } } });

async function inRoom(options = {}, channel = world.unique('room:')) {
  const [sdk, other] = [await startPlayer(world, options), await world.connect(1)];
  await Promise.all([sdk.player.join(channel), other.ok({ op: 'join', channel })]);
  return { ...sdk, other, channel };
}

test('what was said meanwhile arrives once and in order, whispers too', async () => {
  const { id, other, channel, texts, of, goAway, comeBack } = await inRoom();
  await other.say(channel, 'before');
  await goAway();
  for (const text of numbered(20)) await other.say(channel, text);
  await other.ok({ op: 'whisper', to: id, text: 'psst' });
  await comeBack();
  await other.say(channel, 'after');
  await expect.poll(() => texts(channel)).toEqual(['before', ...numbered(20), 'after']);
  await expect.poll(() => texts('whisper')).toEqual(['psst']);
  expect([of('gap'), of('joined'), of('left')]).toEqual([[], [{ channel }], []]);
});

test('what the log no longer holds is a gap, and delivery goes on', async () => {
  const { other, channel, texts, of, goAway, comeBack } = await inRoom({}, world.unique('brief:'));
  await goAway();
  for (const text of numbered(300)) await other.say(channel, text);
  await comeBack();
  await other.say(channel, 'after');
  await expect.poll(() => texts(channel).slice(-2)).toEqual(['m299', 'after']);
  expect(of('gap')).toMatchObject([{ channel }]);
});

test('a later session goes on from an earlier one’s cursors', async () => {
  const { id, player, other, channel } = await inRoom();
  player.close();
  await other.say(channel, 'between');
  const later = await startPlayer(world, { id, resume: Object.fromEntries(player.channels) });
  await expect.poll(() => later.texts(channel)).toEqual(['between']);
});

test('a message whose answer was lost is said once, and those behind it keep their order', async () => {
  const { player, network, other, channel, texts } = await inRoom();
  network.discard('all', 'replies');
  const sent = Promise.all(numbered(5).map((text) => player.say(channel, text)));
  const first = await other.hears('m0');
  network.heal();
  network.cut();
  expect((await sent)[0]).toEqual({ id: first.id, cursor: first.cursor });
  await expect.poll(() => [texts(channel), other.texts(channel)]).toEqual([numbered(5), numbered(5)]);
});

test('messages wait out a Redis that is away, in order', async () => {
  const redis = await startProxy(world.redis.port);
  onTestFinished(() => redis.stop());
  const gateway = await world.addGateway({ redis: { url: redis.url } });
  const { player, other, channel, of } = await inRoom({ gateway });
  redis.refuse();
  redis.cut();
  const sent = Promise.all(numbered(5).map((text) => player.say(channel, text)));
  await until(async () => (await gateway.metric('earshot_refusals_total')) >= 2);
  redis.heal();
  await sent;
  await expect.poll(() => other.texts(channel)).toEqual(numbered(5));
  expect(of('status')).toEqual(['connected']);
  await gateway.close();
});

test('an op gives up after its time, and is not sent later', async () => {
  const { player, other, channel, goAway, comeBack } = await inRoom({ timeoutMs: 2000 });
  await goAway();
  await expect(player.say(channel, 'late')).rejects.toMatchObject({ code: 'unavailable' });
  await comeBack();
  await player.say(channel, 'on time');
  await expect.poll(() => other.texts(channel)).toEqual(['on time']);
});

test('local speech and team ops are never repeated', async () => {
  const scene = world.unique('default/');
  const other = await world.connect(1, { scene, pos: [0, 0] });
  const { player, network, goAway, comeBack } = await startPlayer(world);
  await player.enter(scene, [0, 0]);
  network.discard('all', 'replies');
  const unanswered = [player.createTeam(), player.say('local', 'once')].map((op) => op.catch(({ code }) => code));
  await other.hears('once');
  await goAway();
  expect(await Promise.all(unanswered)).toEqual(['unavailable', 'unavailable']);
  await expect(player.say('local', 'stale')).rejects.toMatchObject({ code: 'unavailable' });
  await comeBack();
  await player.say('local', 'back');
  await expect.poll(() => other.texts('local')).toEqual(['once', 'back']);
});

test('the player is back where it walked to meanwhile', async () => {
  const [first, second] = [world.unique('default/'), world.unique('default/')];
  const [here, there] = [
    await world.connect(1, { scene: first, pos: [500, 0] }),
    await world.connect(1, { scene: second, pos: [900, 0] }),
  ];
  const { player, goAway, comeBack } = await startPlayer(world);
  await player.enter(first, [0, 0]);
  await goAway();
  player.move([500, 0]);
  await comeBack();
  await player.say('local', 'here');
  await goAway();
  const entered = player.enter(second, [0, 0]);
  player.move([900, 0]);
  await comeBack();
  await entered;
  await player.say('local', 'there');
  await expect.poll(() => [here.texts('local'), there.texts('local')]).toEqual([['here'], ['there']]);
});

test('memberships that changed meanwhile are reported, and an invitation only once', async () => {
  const { id, player, other, channel, of, goAway, comeBack } = await inRoom();
  const team = await other.ok({ op: 'createTeam' });
  await other.ok({ op: 'invite', channel: team.channel, player: id });
  await until(() => of('invite').length > 0);
  await goAway();
  const [elsewhere, added] = [await world.connect(1, { id }), world.unique('room:')];
  await elsewhere.ok({ op: 'leave', channel });
  await elsewhere.ok({ op: 'join', channel: added });
  await elsewhere.leave();
  await comeBack();
  await player.blocks();
  expect([of('left'), of('joined'), of('invite').length]).toEqual([
    [{ channel }],
    [{ channel }, { channel: added }],
    1,
  ]);
});

test('having left world lasts until the player joins it again', async () => {
  const { player, other, texts, of, goAway, comeBack } = await inRoom();
  await player.leave('world');
  await goAway();
  await comeBack();
  await other.say('world', 'unheard');
  await expect(player.say('world', 'unsaid')).rejects.toMatchObject({ code: 'forbidden' });
  await player.join('world');
  await goAway();
  await other.say('world', 'heard');
  await comeBack();
  await expect.poll(() => texts('world').at(-1)).toBe('heard');
  expect([of('left'), of('joined').slice(1)]).toEqual([[{ channel: 'world' }], [{ channel: 'world' }]]);
});

test('a quiet connection is kept, and a half-open one is replaced', async () => {
  const { network, other, channel, texts, of } = await inRoom({ silenceMs: 2000 });
  const opsBefore = await world.gateways[0].metric('earshot_ops_total');
  await until(async () => (await world.gateways[0].metric('earshot_ops_total')) >= opsBefore + 2);
  expect(of('status')).toEqual(['connected']);
  network.discard();
  await other.say(channel, 'into the void');
  await until(() => of('status').includes('reconnecting'));
  network.heal();
  await expect.poll(() => texts(channel)).toEqual(['into the void']);
});

test('through random cuts, everyone hears every message once and in one order', async () => {
  const channel = world.unique('room:');
  const players = await Promise.all([0, 1, 0].map((index) => startPlayer(world, { gateway: world.gateways[index] })));
  await Promise.all(players.map(({ player }) => player.join(channel)));
  const step = fc.record({
    who: fc.nat(2),
    fault: fc.constantFrom('cut', 'deaf', 'none', 'none', 'none'),
    ms: fc.nat(30),
  });
  const [sent, expected] = [[], players.map(() => [])];
  for (const { who, fault, ms } of fc.sample(step, { seed: 3, numRuns: 120 })) {
    const { player, network, id } = players[who];
    if (fault === 'deaf') network.discard('all', 'replies');
    expected[who].push(`${id} ${sent.length}`);
    sent.push(player.say(channel, expected[who].at(-1)));
    await sleep(ms);
    if (fault === 'cut') network.cut();
    network.heal();
  }
  await Promise.all(sent);
  await expect.poll(() => players.map(({ texts }) => texts(channel).length)).toEqual([120, 120, 120]);
  const order = players[0].texts(channel);
  expect(players.map(({ texts }) => texts(channel))).toEqual([order, order, order]);
  expect(players.map(({ id }) => order.filter((text) => text.startsWith(`${id} `)))).toEqual(expected);
  expect(players.flatMap(({ of }) => of('status')).length).toBeGreaterThan(6);
});
