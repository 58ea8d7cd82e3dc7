import { describe, expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { type TestPlayer, useWorld } from '../support/world.ts';
import { eventually, gameServer, positions, received, sees, viewOf } from './sight.ts';

const world = useWorld({
  scenes: {
    default: { view: 100, viewLimit: 5000, tickRate: 50 },
    lined: { lineCapacity: 4 },
    few: { view: 100, viewLimit: 3, tickRate: 50 },
    far: { view: 100, farDistance: 30, farEvery: 10, tickRate: 50 },
  },
});
const crowd = (size: number, more = {}) =>
  Array.from({ length: size }, (_, i) => ({ id: `é${i}`, kind: 'npc', pos: [(size - i) / 100, 0, 0], ...more }));

describe('lines', () => {
  const arrive = (scene: string, count: number) =>
    Promise.all(Array.from({ length: count }, (_, i) => world.connect(i % 2, { scene, pos: [0, 0] })));
  const sizes = async (player: TestPlayer) =>
    Object.fromEntries((await player.ok({ op: 'lines' })).lines.map(Object.values));

  test('a rush on two gateways opens lines without overfilling any, and empty lines close', async () => {
    const scene = world.unique('lined/');
    const players = await arrive(scene, 18);
    const last = players.find(({ place }) => place.line === 5)!;
    expect(await sizes(last)).toEqual({ 1: 4, 2: 4, 3: 4, 4: 4, 5: 2 });
    await Promise.all(players.filter(({ place }) => place.line === 2).map((player) => player.ok({ op: 'exit' })));
    expect(await sizes(last)).toEqual({ 1: 4, 3: 4, 4: 4, 5: 2 });
    await eventually(() => last.ok({ op: 'enter', scene, line: 2, pos: [0, 0] }));
  });

  test('a player may switch to a line with room, and stays put if it is full', async () => {
    const scene = world.unique('lined/');
    const [first] = await arrive(scene, 4);
    const [late] = await arrive(scene, 1);
    expect(await late!.code({ op: 'enter', scene, line: 1, pos: [0, 0] })).toBe('full');
    expect((await first!.ok({ op: 'enter', scene, pos: [1, 1] })).line).toBe(1);
    expect((await first!.ok({ op: 'enter', scene, line: 2, pos: [0, 0] })).line).toBe(2);
    await eventually(() => late!.ok({ op: 'enter', scene, line: 1, pos: [0, 0] }));
    expect(await late!.ok({ op: 'lines' })).toEqual({
      capacity: 4,
      lines: [
        { line: 1, players: 4 },
        { line: 2, players: 1 },
      ],
    });
  });

  test('a team lands in a line with room for all of it, even with strangers arriving in between', async () => {
    const scene = world.unique('lined/');
    await arrive(scene, 2);
    const team = await Promise.all([0, 1, 0].map((gateway) => world.connect(gateway)));
    const { channel } = await team[0]!.ok({ op: 'createTeam' });
    for (const member of team.slice(1)) {
      await team[0]!.ok({ op: 'invite', channel, player: member.id });
      await member.event({ type: 'invite' });
      await member.ok({ op: 'accept', channel });
    }
    const lines = [];
    for (const member of team) {
      lines.push((await member.ok({ op: 'enter', scene, pos: [0, 0] })).line);
      await arrive(scene, 3);
    }
    expect(lines).toEqual([2, 2, 2]);
    expect(await sizes(team[0]!)).toEqual({ 1: 4, 2: 4, 3: 4, 4: 2 });
  });

  test('placed players take up seats', async () => {
    const scene = world.unique('lined/');
    const players = await Promise.all([0, 1, 2, 3].map(() => world.connect(0)));
    const entities = players.map(({ id }) => ({ id, kind: 'player', pos: [0, 0] }));
    await (await gameServer(world, 1)).ok({ op: 'put', scene, entities });
    await Promise.all(players.map((player) => player.event({ type: 'placed' })));
    expect((await arrive(scene, 1))[0]!.place.line).toBe(2);
  });
});

test('a full view holds the nearest, and two that trade places at its edge do not flicker', async () => {
  const [server, scene] = [await gameServer(world, 0), world.unique('few/')];
  const at = (id: string, x: number) => ({ id, kind: 'npc', pos: [x, 0, 0] });
  await server.ok({ op: 'put', scene, entities: [at('d', 52), at('c', 50), at('b', 2), at('a', 1)] });
  const player = await world.connect(1, { scene, pos: [0, 0] });
  await sees(player, { a: [1, 0, 0], b: [2, 0, 0], c: [50, 0, 0] });
  for (const x of [53, 50, 54]) {
    await server.ok({
      op: 'moves',
      moves: [
        ['c', x, 0, 0],
        ['d', 102 - x, 0, 0],
      ],
    });
    await until(() => positions(player).c?.[0] === x);
  }
  await server.ok({ op: 'moves', moves: [['d', 3, 0, 0]] });
  await sees(player, { a: [1, 0, 0], b: [2, 0, 0], d: [3, 0, 0] });
  expect(received(player, 'leave')).toEqual(['c']);
});

test('among many watchers that stand still, a lone change reaches just those whom it concerns', async () => {
  const scene = world.unique('default/');
  const server = await gameServer(world, 0);
  const posts = Array.from({ length: 40 }, (_, i) => ({ id: `post${i}`, kind: 'npc', pos: [100 * i, 0], view: 10 }));
  const put = (more: object) => server.ok({ op: 'put', scene, entities: [{ id: 'fox', kind: 'npc', ...more }] });
  await server.ok({ op: 'put', scene, entities: [...posts, { id: 'stone', kind: 'drop', pos: [1, 0] }] });
  await sees(server, { stone: [1, 0, 0] }, 'post0');

  await put({ pos: [101, 0] });
  await sees(server, { fox: [101, 0, 0] }, 'post1');
  await server.ok({ op: 'moves', moves: [['fox', 102, 0, 0]] });
  await sees(server, { fox: [102, 0, 0] }, 'post1');
  await server.ok({ op: 'state', id: 'fox', state: 'asleep' });
  await eventually(() => expect(viewOf(server, 'post1').get('fox').state).toBe('asleep'));
  await put({ pos: [201, 0], view: 10 });
  await sees(server, {}, 'post1');
  await sees(server, { fox: [201, 0, 0] }, 'post2');
  await sees(server, { post2: [200, 0, 0] }, 'fox');
  await server.ok({ op: 'remove', ids: ['fox'] });
  await sees(server, {}, 'post2');
  expect(server.all({ type: 'view', watcher: 'post0' })).toHaveLength(1);
});

test('distant entities update less often, and their last position arrives', async () => {
  const [server, scene] = [await gameServer(world, 0), world.unique('far/')];
  await server.ok({
    op: 'put',
    scene,
    entities: [
      { id: 'near', kind: 'npc', pos: [5, 0] },
      { id: 'far', kind: 'npc', pos: [60, 0] },
    ],
  });
  const player = await world.connect(0, { scene, pos: [0, 0] });
  for (let y = 1; y <= 23; y++) {
    await server.ok({
      op: 'moves',
      moves: [
        ['near', 5, y, 0],
        ['far', 60, y, 0],
      ],
    });
    await until(() => positions(player).near?.[1] === y);
  }
  await sees(player, { near: [5, 23, 0], far: [60, 23, 0] });
  expect(received(player, 'move').filter(([id]) => id === 'far').length).toBeLessThan(18);
});

test('arriving among 2,000 entities brings small frames, a tick’s worth at a time and nearest first', async () => {
  const [server, scene] = [await gameServer(world, 0), world.unique('default/')];
  await server.ok({ op: 'put', scene, entities: crowd(2000, { name: '名前'.repeat(10) }) });
  const player = await world.connect(1, { scene, pos: [0, 0] });
  await until(() => viewOf(player).size === 2000);
  expect(player.all({ type: 'view' }).length).toBeGreaterThan(10);
  expect(received(player, 'enter').map(({ id }) => id)).toEqual(
    crowd(2000)
      .map(({ id }) => id)
      .reverse(),
  );
  await server.ok({ op: 'moves', moves: crowd(2000).map(({ id }) => [id, 12.25, 34.75, 56.25]) });
  await until(() => Object.values(positions(player)).every(([x]) => x === 12.25));
  await player.ok({ op: 'exit' });
  expect(positions(player)).toEqual({});
  expect(received(player, 'move')).toHaveLength(2000);
  expect(player.largestFrame).toBeLessThanOrEqual(16_384);
});

test('a snapshot too big for one batch arrives whole', async () => {
  const [server, scene] = [await gameServer(world, 0), world.unique('default/')];
  const entities = crowd(1500, { state: 'x'.repeat(1000) });
  for (const half of [entities.slice(0, 750), entities.slice(750)])
    await server.ok({ op: 'put', scene, entities: half });
  const player = await world.connect(1, { scene, pos: [0, 0] });
  await until(() => received(player, 'enter').length === 1500, { seconds: 25 });
  expect(viewOf(player).size).toBe(1500);
});

test('a client that stops reading has its moves merged, stays connected, and then gets the last positions', async () => {
  const [server, scene] = [await gameServer(world, 0), world.unique('default/')];
  const entities = crowd(150).map((entity) => ({ ...entity, id: entity.id.padEnd(120, '-') }));
  await server.ok({ op: 'put', scene, entities });
  const [slow, quick] = [
    await world.connect(0, { scene, pos: [0, 0] }),
    await world.connect(0, { scene, pos: [0, 0] }),
  ];
  await until(() => viewOf(slow).size === 151);
  slow.socket.pause();
  const backlog = () => world.gateways[0]!.metric('earshot_outbox_bytes');
  let [step, stalled] = [0, 0];
  while (stalled < 80) {
    quick.events = [];
    await server.ok({ op: 'moves', moves: entities.map(({ id }) => [id, 1, 1, step]) });
    await until(() => received(quick, 'move').some((move) => move[3] === step));
    step++;
    if ((await backlog()) > 48 * 1024) stalled++;
  }
  expect(await backlog()).toBeLessThan(200 * 1024);
  slow.socket.resume();
  await sees(slow, { [quick.id]: [0, 0, 0], ...Object.fromEntries(entities.map(({ id }) => [id, [1, 1, step - 1]])) });
  expect(slow.closeCode).toBeUndefined();
}, 90_000);

test('with compression on, a client that asks for it gets the same events in fewer bytes', async () => {
  const gateway = await world.addGateway({ delivery: { compression: true, drainSeconds: 0 } });
  const [server, scene] = [await gameServer(world, 0), world.unique('default/')];
  await server.ok({ op: 'put', scene, entities: crowd(600) });
  const costs = [];
  for (const perMessageDeflate of [false, true]) {
    const before = await gateway.metric('earshot_sent_bytes_total');
    const player = await world.connect(gateway, { scene, pos: [0, 0], socket: { perMessageDeflate } });
    await sees(player, Object.fromEntries(crowd(600).map(({ id, pos }) => [id, pos])));
    await player.say('local', '短い'.repeat(200));
    await player.hears('短い'.repeat(200));
    costs.push((await gateway.metric('earshot_sent_bytes_total')) - before);
    await player.leave();
  }
  expect(costs[1]).toBeLessThan(costs[0]! / 3);
});
