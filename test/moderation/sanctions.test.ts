import { describe, expect, test } from 'vitest';
import { useAdmin } from '../support/admin.ts';
import { until } from '../support/until.ts';
import { type TestPlayer, token, useWorld } from '../support/world.ts';

const world = useWorld();
const admin = useAdmin(world);
const pos = [0, 0, 0];

/** Two players on different gateways, in earshot and in one room, with every way for the first to address the second. */
async function pair() {
  const [scene, room] = [world.unique('default/'), world.unique('room:')];
  const [a, b] = [await world.connect(0, { scene, pos }), await world.connect(1, { scene, pos })];
  for (const player of [a, b]) await player.ok({ op: 'join', channel: room });
  const ways = [...['world', 'local', room].map((channel) => ({ op: 'say', channel })), { op: 'whisper', to: b.id }];
  return { a, b, scene, room, ways };
}

const codes = (player: TestPlayer, ways: object[], text = 'let me speak') =>
  Promise.all(ways.map((way) => player.code({ ...way, text })));

/** A block is acknowledged only once the gateway has read the player's record again. */
const catchUp = (player: TestPlayer) => player.ok({ op: 'unblock', player: 'nobody' });

async function helloCloses(id: string, claims: object = {}) {
  const socket = await world.open(0, id);
  socket.send({ op: 'hello', token: token({ sub: id, ...claims }) });
  return socket.closed();
}

describe('a mute', () => {
  test('reaches a connected player, covers every channel, and follows them to another gateway', async () => {
    const { a, scene, ways } = await pair();
    await admin.ok('PUT', `/v1/players/${a.id}/mute`);
    await until(async () => (await a.code({ ...ways[1], text: 'yet?' })) === 'muted');
    expect(await codes(a, ways)).toEqual(Array(4).fill('muted'));
    const again = await world.connect(1, { id: a.id, scene, pos });
    expect(await codes(again, ways)).toEqual(Array(4).fill('muted'));
    expect(await again.ask({ ...ways[0], text: 'x', key: 'k' })).toMatchObject({ code: 'muted', until: null });
    await admin.ok('DELETE', `/v1/players/${a.id}/mute`);
    await until(async () => (await codes(again, ways)).every((code) => code === undefined));
  });

  test('ends on time after a restart, with no worker', async () => {
    const [first, id] = [await world.addGateway(), world.unique('p')];
    await world.connect(first, { id });
    const { until: end } = await admin.ok('PUT', `/v1/players/${id}/mute`, { seconds: 1.5 });
    await first.close();
    const again = await world.connect(await world.addGateway(), { id });
    await until(async () => {
      const askedAt = Date.now();
      const reply = await again.ask({ op: 'say', channel: 'world', text: 'free?' });
      if (reply.type === 'ok') expect(Date.now()).toBeGreaterThanOrEqual(end);
      else expect([reply.code, reply.until, askedAt < end]).toEqual(['muted', end, true]);
      return reply.type === 'ok';
    });
    expect((await admin.all('/v1/sanctions')).filter(({ player }) => player === id)).toEqual([]);
  });

  test('on one channel leaves the others open, and is lifted by itself', async () => {
    const { a, room, ways } = await pair();
    for (const channel of [room, 'whisper']) await admin.ok('PUT', `/v1/players/${a.id}/mute`, { channel });
    await catchUp(a);
    expect(await codes(a, ways)).toEqual([undefined, undefined, 'muted', 'muted']);
    await admin.ok('DELETE', `/v1/players/${a.id}/mute?channel=whisper`);
    await catchUp(a);
    expect(await codes(a, ways)).toEqual([undefined, undefined, 'muted', undefined]);
  });

  test('in the shadow shows messages to their author alone: live, in history and on resume', async () => {
    const { a, b, room, ways } = await pair();
    await admin.ok('PUT', `/v1/players/${a.id}/mute`, { shadow: true });
    await catchUp(a);
    expect(await codes(a, ways, 'unseen')).toEqual(Array(4).fill(undefined));
    await until(() => a.all({ text: 'unseen' }).length === 4);
    await admin.ok('DELETE', `/v1/players/${a.id}/mute`);
    await catchUp(a);
    await codes(a, ways, 'seen');
    await until(() => b.all({ text: 'seen' }).length === 4);

    const resumed = await world.connect(0, { id: b.id, resume: b.welcome.channels });
    await until(() => ['world', 'whisper'].every((channel) => resumed.texts(channel).includes('seen')));
    const history = async (player: TestPlayer) =>
      JSON.stringify(
        await Promise.all(['world', room, 'whisper'].map((channel) => player.ok({ op: 'history', channel }))),
      );
    expect(JSON.stringify([b.events, resumed.events]) + (await history(resumed))).not.toContain('unseen');
    expect((await history(a)).match(/unseen/g)).toHaveLength(3);
    expect(JSON.stringify(a.events)).not.toMatch(/shadow|muted/);
    expect(await admin.all(`/v1/channels/${room}/messages`)).toMatchObject([{ shadow: true }, { text: 'seen' }]);
  });
});

describe('a ban', () => {
  test('closes the connection and refuses new ones until it is lifted', async () => {
    const a = await world.connect(1);
    await admin.ok('PUT', `/v1/players/${a.id}/ban`, { reason: 'spam\nbot' });
    expect(await a.closed()).toBe(4503);
    expect(await helloCloses(a.id)).toBe(4503);
    expect(await admin.all('/v1/sanctions?kind=ban')).toMatchObject([
      { player: a.id, reason: 'spam bot', by: 'admin' },
    ]);
    for (const _ of [1, 2]) await admin.ok('DELETE', `/v1/players/${a.id}/ban`);
    expect(await admin.all('/v1/sanctions?kind=ban')).toEqual([]);
    await world.connect(0, { id: a.id });
  });

  test('can come before the player’s first connection, and a timed one ends', async () => {
    await admin.ok('PUT', '/v1/players/newcomer/ban', { seconds: 600 });
    expect(await helloCloses('newcomer')).toBe(4503);
    const { until: end } = await admin.ok('PUT', '/v1/players/newcomer/ban', { seconds: 0.05 });
    await until(() => Date.now() > end);
    await world.connect(0, { id: 'newcomer' });
  });
});

test('a kick closes the connection once', async () => {
  const a = await world.connect(1);
  expect(await admin.ok('POST', `/v1/players/${a.id}/kick`)).toEqual({ wasOnline: true });
  expect(await a.closed()).toBe(4502);
  const again = await world.connect(1, { id: a.id });
  await catchUp(again);
  await again.say('world', 'back');
  expect(await admin.ok('POST', '/v1/players/stranger/kick')).toEqual({ wasOnline: false });
});

test('a revocation voids every earlier token, and none issued after its reply', async () => {
  const second = () => Math.floor(Date.now() / 1000);
  const a = await world.connect(1);
  const earlier = [{ iat: second() }, { iat: Date.now() / 1000 }, { iat: undefined }];
  await admin.ok('POST', `/v1/players/${a.id}/revoke`);
  const later = { iat: second() };
  expect(await a.closed()).toBe(4500);
  for (const claims of earlier) expect(await helloCloses(a.id, claims)).toBe(4500);
  const again = await world.connect(0, { id: a.id, claims: later });
  expect(await again.code({ op: 'refresh', token: token({ sub: a.id, ...earlier[0] }) })).toBe('forbidden');
  await admin.ok('DELETE', `/v1/players/${a.id}/revoke`);
  await world.connect(0, { id: a.id, claims: earlier[2] });
});

describe('a block', () => {
  test('holds on every channel, on another gateway, in history and on resume, and the blocked is not told', async () => {
    const { a, b, scene, room, ways } = await pair();
    await codes(a, ways, 'before');
    await b.ok({ op: 'block', player: a.id });
    const witness = await world.connect(0, { scene, pos });
    await witness.ok({ op: 'join', channel: room });
    const again = await world.connect(0, { id: b.id, scene, pos, resume: b.welcome.channels });
    expect(await codes(a, ways, 'buy gold')).toEqual(Array(4).fill(undefined));
    await codes(witness, ways, 'end');
    await until(() => again.all({ text: 'end', from: witness.id }).length === 4);
    for (const channel of ['world', room, 'whisper']) await again.ok({ op: 'history', channel });
    expect(JSON.stringify(again.events)).not.toContain(`"from":"${a.id}"`);
    expect(witness.all({ text: 'buy gold' })).toHaveLength(3);

    await again.ok({ op: 'unblock', player: a.id });
    await codes(a, ways, 'sorry');
    await until(() => again.all({ text: 'sorry' }).length === 4);
  });

  test('keeps out invitations and speech from another gateway, also when set through the admin', async () => {
    const { a, b, scene } = await pair();
    await admin.ok('PUT', `/v1/players/${b.id}/blocks/${a.id}`);
    await catchUp(b);
    const friend = await world.connect(0, { scene, pos });
    for (const leader of [a, friend]) {
      const { channel } = await leader.ok({ op: 'createTeam' });
      await leader.ok({ op: 'invite', channel, player: b.id });
      await leader.say('local', 'join me');
    }
    await Promise.all(['invite', 'message'].map((type) => b.event({ type, from: friend.id })));
    expect(b.all({ from: a.id })).toEqual([]);
  });
});
