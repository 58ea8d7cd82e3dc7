import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type TestPlayer, useWorld } from '../support/world.ts';

const world = useWorld(
  {
    scenes: {
      fine: { cellSize: 16 },
      ball: { shape: 'sphere' },
      unity: { up: 'y' },
      plains: { cellSize: 50, ranges: { say: 500 } },
      coarse: { cellSize: 1000 },
    },
  },
  3,
);

/** Local speech has no cursor to wait for. Each speaker's gateway publishes in order, so a later world message is a fence. */
async function settle(speakers: TestPlayer[], listeners: TestPlayer[]) {
  for (const speaker of speakers) {
    await speaker.ok({ op: 'ping' });
    const fence = world.unique('fence');
    await speaker.say('world', fence);
    await Promise.all(listeners.map((listener) => listener.hears(fence)));
  }
}

const HEARS: Record<string, [spread: number, (dx: number, dy: number, dz: number) => boolean]> = {
  default: [8, (dx, dy, dz) => dx ** 2 + dy ** 2 <= 50 ** 2 && Math.abs(dz) <= 10],
  fine: [8, (dx, dy, dz) => dx ** 2 + dy ** 2 <= 50 ** 2 && Math.abs(dz) <= 10],
  coarse: [8, (dx, dy, dz) => dx ** 2 + dy ** 2 <= 50 ** 2 && Math.abs(dz) <= 10],
  unity: [8, (dx, dy, dz) => dx ** 2 + dz ** 2 <= 50 ** 2 && Math.abs(dy) <= 10],
  ball: [8, (dx, dy, dz) => dx ** 2 + dy ** 2 + dz ** 2 <= 50 ** 2],
  plains: [70, (dx, dy, dz) => dx ** 2 + dy ** 2 <= 500 ** 2 && Math.abs(dz) <= 10],
};

test.each(Object.keys(HEARS))('in %s, walks and teleports give exactly the listeners of a full scan', async (name) => {
  const [spread, hears] = HEARS[name]!;
  const scene = `${name}/walks`;
  const players = await Promise.all(
    Array.from({ length: 18 }, (_, i) => world.connect(i % 3, { scene, pos: [0, 0, 0] })),
  );
  // Multiples of ten make ties at the radius and on borders common. The homes straddle area borders.
  const ground = fc.integer({ min: -spread, max: spread }).map((steps) => 10 * steps);
  const up = fc.constantFrom(0, 0, 10, -10, 10.01, 30);
  const offset = name === 'unity' ? fc.tuple(ground, up, ground) : fc.tuple(ground, ground, up);
  const home = fc.constantFrom(0, 0, 0, 600, -2000, 999_999_000);
  const step = fc.record({ teleport: fc.option(home, { freq: 2 }), offset });
  const spots = players.map(() => [0, 0, 0]);
  let heard = 0;

  for (const [round, steps] of fc
    .sample(fc.array(step, { minLength: 18, maxLength: 18 }), { seed: 7, numRuns: 10 })
    .entries()) {
    steps.forEach(({ teleport, offset }, i) => {
      const walked = spots[i]!.map((value, axis) => value + Math.round(offset[axis]! / 8));
      spots[i] = teleport === null ? walked : [teleport + offset[0], offset[1], offset[2]];
    });
    await Promise.all(players.map((player, i) => player.ok({ op: 'move', pos: spots[i] })));
    for (const player of players) player.events = [];
    await Promise.all(players.map((player) => player.say('local', `${round} ${player.id}`)));
    await settle(players.slice(0, 3), players);
    players.forEach((listener, i) => {
      const near = players.filter((_, j) =>
        hears(...(spots[i]!.map((v, axis) => v - spots[j]![axis]!) as [number, number, number])),
      );
      expect(listener.texts('local').sort()).toEqual(near.map(({ id }) => `${round} ${id}`).sort());
      heard += near.length - 1;
    });
  }
  expect(heard).toBeGreaterThan(50);
});

test('someone exactly `height` above is heard, and 0.01 higher is not', async () => {
  const scene = 'default/tower';
  const [a, b] = [
    await world.connect(0, { scene, pos: [0, 0, 0] }),
    await world.connect(1, { scene, pos: [0, 0, 10] }),
  ];
  await a.say('local', 'at the limit');
  await b.hears('at the limit');
  await b.ok({ op: 'move', pos: [0, 0, 10.01] });
  await a.say('local', 'past it');
  await a.say('local', 'shouted', { range: 'shout' });
  expect(await b.hears('shouted')).toEqual({
    type: 'message',
    id: expect.any(String),
    channel: 'local',
    from: a.id,
    name: a.id,
    text: 'shouted',
    at: expect.any(Number),
    range: 'shout',
  });
  expect(b.texts('local')).toEqual(['at the limit', 'shouted']);
});

test('nothing crosses between scenes, instances, lines or namespaces', async () => {
  const pos = [3, 3, 0];
  const speaker = await world.connect(0, { scene: 'default/a', pos });
  const outsiders = [];
  for (const gateway of [0, 1]) {
    for (const place of [
      { scene: 'fine/a' },
      { scene: 'default/b' },
      { scene: 'default' },
      { scene: 'default/a', line: 2 },
    ]) {
      outsiders.push(await world.connect(gateway, { ...place, pos }));
    }
  }
  const stranger = await world.connect(await world.addGateway({ namespace: 'other' }), {
    id: speaker.id,
    scene: 'default/a',
    pos,
  });
  await speaker.say('local', 'only here');
  await settle([speaker], outsiders);
  await stranger.say('world', 'own world');
  await stranger.hears('own world');
  expect([...outsiders, stranger].flatMap((player) => player.texts('local'))).toEqual([]);
  expect([stranger.texts('world'), speaker.texts('local')]).toEqual([['own world'], ['only here']]);
});

test('a cell is the ceiling of the scaled coordinate, and never -0', async () => {
  const a = await world.connect(0, { scene: 'fine', pos: [0, 0] });
  for (const [x, cx] of [
    [0, 0],
    [0.1, 1],
    [16, 1],
    [16.1, 2],
    [-0.1, 0],
    [-16, -1],
    [-16.1, -1],
  ]) {
    expect(await a.ok({ op: 'move', pos: [x, 40] })).toEqual({
      line: 1,
      cell: [cx, 3],
      channel: `cell:fine:1:${cx}:3`,
    });
  }
  expect((await a.ok({ op: 'enter', scene: 'unity', pos: [60, 999, 110] })).cell).toEqual([2, 3]);
  expect((await a.ok({ op: 'move', pos: [60, 160] })).cell).toEqual([2, 4]);
});

test('a bad position is named in the error, and the old one holds', async () => {
  const scene = 'default/bad';
  const [a, b] = [await world.connect(0, { scene, pos: [5, 5, 0] }), await world.connect(1, { scene, pos: [6, 6, 0] })];
  for (const pos of ['[null,0,0]', '[1e999,0,0]', '["1,5",0,0]', '[1e12,0,0]', '[1]', '[1,2,3,4]', '"here"', 'null']) {
    a.socket.send(`{"op":"move","ref":${JSON.stringify(pos)},"pos":${pos}}`);
    expect(await a.event({ ref: pos })).toMatchObject({ code: 'bad_request', message: expect.stringMatching(/^pos/) });
  }
  expect(await a.code({ op: 'enter', scene: 'nowhere', pos: [0, 0] })).toBe('not_found');
  expect(await a.code({ op: 'enter', scene: 'default/a:1', pos: [0, 0] })).toBe('bad_request');
  expect(await a.code({ op: 'say', channel: 'local', text: 'hi', range: 'toString' })).toBe('bad_request');
  await a.say('local', 'still here');
  await b.hears('still here');
});

test('outside a scene there is no moving, speaking or hearing', async () => {
  const scene = 'default/door';
  const [a, b] = [await world.connect(0, { scene, pos: [0, 0] }), await world.connect(0, { scene, pos: [0, 0] })];
  await b.ok({ op: 'exit' });
  expect(await b.code({ op: 'move', pos: [0, 0] })).toBe('not_in_scene');
  expect(await b.code({ op: 'say', channel: 'local', text: 'hi' })).toBe('not_in_scene');
  await a.say('local', 'gone?');
  await settle([a], [b]);
  expect(b.texts('local')).toEqual([]);
});

test('a token’s grants decide where its holder may stand', async () => {
  const codes = async (scenes: string[] | undefined) => {
    const player = await world.connect(0, { claims: { scenes } });
    const found = [];
    for (const scene of ['fine', 'fine/1', 'fine/12', 'ball'])
      found.push((await player.code({ op: 'enter', scene, pos: [0, 0] })) ?? 'ok');
    return found.join(' ');
  };
  expect(await codes(undefined)).toBe('forbidden forbidden forbidden forbidden');
  expect(await codes(['fine'])).toBe('ok forbidden forbidden forbidden');
  expect(await codes(['fine/1', 'ball'])).toBe('forbidden ok forbidden ok');
  expect(await codes(['fine/*'])).toBe('forbidden ok ok forbidden');
});
