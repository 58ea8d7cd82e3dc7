import { describe, expect, test } from 'vitest';
import { until } from '../support/until.ts';
import type { TestPlayer } from '../support/world.ts';
import { eventually, gameServer } from '../views/sight.ts';
import { useRules } from './setting.ts';

const square = (x: number) => [
  [x, 0],
  [x + 10, 0],
  [x + 10, 10],
  [x, 10],
];
const ranges = { say: 50, yell: { radius: 50, throughWalls: true }, horn: { radius: 300, restricted: true } };
const interiors = { tavern: { polygon: square(10), top: 4 }, fog: { polygon: square(-20), blocks: ['sight'] } };
const town = { ranges, interiors, view: 50 };
const { world, admin, connect, setRules } = useRules({ scenes: { town, site: { ranges } } });

const on = (...names: string[]) => ({ layers: { heardOn: names, hearsOn: names } });
const inTown = () => {
  const scene = world.unique('town/t');
  const arrive = (gateway: number, pos: number[], rules: object = {}) => connect(gateway, rules, { scene, pos });
  return { scene, arrive };
};

/** Says something from the first gateway, and returns those of the listeners who got it. */
async function hearersOf(speak: (text: string) => Promise<unknown>, listeners: TestPlayer[]) {
  const text = world.unique('words');
  await speak(text);
  // The first gateway publishes in order, so whatever it says next arrives later.
  const scene = world.unique('town/fence');
  const [near, far] = [await connect(0, {}, { scene, pos: [0, 0] }), await connect(1, {}, { scene, pos: [0, 0] })];
  await near.say('local', 'fence');
  await far.hears('fence');
  await Promise.all(listeners.map((listener) => listener.ok({ op: 'ping' })));
  return listeners.filter((listener) => listener.all({ text }).length > 0).map(({ id }) => id);
}
const ids = (...players: TestPlayer[]) => players.map(({ id }) => id);

describe.each([0, 1])('with the listeners on gateway %i', (gateway) => {
  test.each(['local', 'scene'])('layers decide who hears %s, and nobody is told them', async (channel) => {
    const { arrive } = inTown();
    const speaker = await arrive(0, [0, 0], { layers: { heardOn: ['horde', 'raid'], hearsOn: [] } });
    const friend = await arrive(gateway, [1, 0], on('raid'));
    const enemy = await arrive(gateway, [1, 0], on('alliance'));
    const plain = await arrive(gateway, [1, 0]);
    const referee = await arrive(gateway, [1, 0], { layers: { hearsOn: ['*'] } });
    const all = [speaker, friend, enemy, plain, referee];
    const hearers = () => hearersOf((text) => speaker.say(channel, text), all);
    expect(await hearers()).toEqual(ids(speaker, friend, referee));

    await setRules(friend, on('main'));
    await setRules(enemy, on('horde'));
    expect(await hearers()).toEqual(ids(speaker, enemy, referee));
    await setRules(speaker, on('main'));
    expect(await hearers()).toEqual(ids(speaker, friend, plain, referee));
    expect(speaker.texts(channel)).toHaveLength(3);
    expect(JSON.stringify(all.map(({ events }) => events))).not.toMatch(/horde|raid|alliance/);
  });

  test('walls and ceilings stop speech both ways, but not a range that goes through them', async () => {
    const { arrive } = inTown();
    const speaker = await arrive(0, [15, 5]);
    const onEdge = await arrive(gateway, [20, 5]);
    const onRoof = await arrive(gateway, [15, 5, 5]);
    const inFog = await arrive(gateway, [-15, 5]);
    const all = [onEdge, onRoof, inFog];
    expect(await hearersOf((text) => speaker.say('local', text), all)).toEqual(ids(onEdge));
    expect(await hearersOf((text) => speaker.say('local', text, { range: 'yell' }), all)).toEqual(ids(...all));
    await speaker.ok({ op: 'move', pos: [0, 5] });
    expect(await hearersOf((text) => speaker.say('local', text), all)).toEqual(ids(onRoof, inFog));
  });

  test('scene reaches the whole line and no other, and can be reported and deleted', async () => {
    const { scene, arrive } = inTown();
    const speaker = await arrive(0, [15, 5]);
    const far = await arrive(gateway, [90_000, 0, 500]);
    const child = await arrive(gateway, [0, 0], { receive: 'presets' });
    const blocker = await arrive(gateway, [0, 0]);
    await blocker.ok({ op: 'block', player: speaker.id });
    const stranger = await inTown().arrive(gateway, [15, 5]);
    const otherLine = await world.connect(gateway);
    const server = await gameServer(world, gateway);
    await server.ok({ op: 'put', scene, line: 2, entities: [{ id: otherLine.id, kind: 'player', pos: [15, 5] }] });
    const all = [far, child, blocker, stranger, otherLine];
    expect(await hearersOf((text) => speaker.say('scene', text), all)).toEqual(ids(far));

    const [{ id, text, range, cursor }] = far.all({ type: 'message', channel: 'scene' });
    expect([range, cursor]).toEqual([undefined, undefined]);
    expect(await stranger.code({ op: 'report', channel: 'scene', id })).toBe('not_found');
    await far.ok({ op: 'report', channel: 'scene', id });
    expect(JSON.stringify(await admin.ok('GET', '/v1/reports'))).toContain(text);
    await admin.ok('DELETE', `/v1/channels/scene/messages/${id}`);
    await far.event({ type: 'deleted', channel: 'scene', id });
  });

  test('an entity that hears passes on what reaches it, until it is put without hears', async () => {
    const { scene, arrive } = inTown();
    const server = await gameServer(world, gateway);
    const npc = (id: string, pos: number[], more: object = {}) => ({ id, kind: 'npc', pos, hears: true, ...more });
    const entities = [
      npc('near', [1, 0]),
      npc('far', [900, 0]),
      npc('indoors', [15, 5]),
      npc('spirit', [1, 0], on('dead')),
      npc('deaf', [1, 0], { hears: false }),
    ];
    await server.ok({ op: 'put', scene, entities });
    const speaker = await arrive(0, [0, 0]);
    const listenersOf = async (channel: string) => {
      const before = server.events.length;
      await hearersOf((text) => speaker.say(channel, text), [server]);
      return server.events.slice(before).flatMap(({ listener, from }) => (from === speaker.id ? listener : []));
    };
    expect(await listenersOf('local')).toEqual(['near']);
    expect(await listenersOf('scene')).toEqual([]);
    await server.ok({ op: 'put', scene, entities: [npc('near', [1, 0], { hears: false }), npc('deaf', [1, 0])] });
    await server.ok({ op: 'moves', moves: [['indoors', 5, 5, 0]] });
    expect((await listenersOf('local')).sort()).toEqual(['deaf', 'indoors']);
  });

  test('a game server’s speech obeys layers and walls', async () => {
    const { scene, arrive } = inTown();
    const server = await gameServer(world, 0);
    await server.ok({ op: 'put', scene, entities: [{ id: 'spirit', kind: 'npc', pos: [15, 5], ...on('dead') }] });
    const living = await arrive(gateway, [15, 5]);
    const inside = await arrive(gateway, [15, 5], on('dead'));
    const outside = await arrive(gateway, [0, 5], on('dead'));
    const hearers = (more: object) =>
      hearersOf((text) => server.ok({ op: 'speak', as: 'spirit', text, ...more }), [living, inside, outside]);
    expect(await hearers({ range: 'horn' })).toEqual(ids(inside));
    expect(await hearers({ channel: 'scene' })).toEqual(ids(inside, outside));
    expect(await server.code({ op: 'speak', as: 'spirit', text: 'x', channel: 'scene', to: 'x' })).toBe('bad_request');
  });

  test('speech addressed to a player or a cell passes layers and walls', async () => {
    const { scene, arrive } = inTown();
    const server = await gameServer(world, 0);
    await server.ok({ op: 'put', scene, entities: [{ id: 'crier', kind: 'npc', pos: [5, 5] }] });
    const [inStreet, ghostIndoors] = [await arrive(gateway, [5, 5]), await arrive(gateway, [15, 5], on('dead'))];
    await server.ok({ op: 'speak', as: 'crier', text: 'your quest', to: ghostIndoors.id });
    await ghostIndoors.hears('your quest');
    await admin.ok('POST', `/v1/channels/${encodeURIComponent(inStreet.place.channel)}/messages`, { text: 'a notice' });
    for (const player of [inStreet, ghostIndoors]) await player.hears('a notice');
    expect(inStreet.all({ text: 'your quest' })).toEqual([]);
  });
});

test('an interior can be built and removed around players who stand still', async () => {
  const speaker = await connect(0, {}, { scene: 'site', pos: [5, 5] });
  const inside = await connect(1, {}, { scene: 'site', pos: [6, 5] });
  const outside = await connect(1, {}, { scene: 'site', pos: [16, 5] });
  const hearers = () => hearersOf((text) => speaker.say('local', text), [inside, outside]);
  const applied = (count: number) =>
    until(() =>
      world.gateways.every(({ store }) => Object.keys(store.live.scenes.get('site')!.interiors).length === count),
    );
  await admin.ok('PUT', '/v1/scenes/site/interiors/hut', { polygon: square(0) });
  await applied(1);
  expect(await hearers()).toEqual(ids(inside));
  await admin.ok('DELETE', '/v1/scenes/site/interiors/hut');
  await applied(0);
  expect(await hearers()).toEqual(ids(inside, outside));
});

test('a game server’s layers and name win while it has placed the player', async () => {
  const { scene, arrive } = inTown();
  const ghost = await arrive(0, [0, 0]);
  const [living, dead] = [await arrive(1, [0, 0]), await arrive(1, [0, 0], on('dead'))];
  const server = await gameServer(world, 1);
  const entity = { id: ghost.id, kind: 'player', pos: [0, 0], name: 'Banshee', ...on('dead') };
  await server.ok({ op: 'put', scene, entities: [entity] });
  await ghost.event({ type: 'placed' });
  for (const channel of ['local', 'scene'])
    expect(await hearersOf((text) => ghost.say(channel, text), [living, dead])).toEqual(ids(dead));
  expect(dead.all({ from: ghost.id }).map(({ name }) => name)).toEqual(['Banshee', 'Banshee']);
  await server.ok({ op: 'release', ids: [ghost.id] });
  await ghost.event({ type: 'released' });
  expect(await hearersOf((text) => ghost.say('local', text), [living, dead])).toEqual(ids(living));
});

test('a restricted range needs the rule, and a refusal spends no limit', async () => {
  const gateway = await world.addGateway({ limits: { say: { burst: 1, perSecond: 0.001 } } });
  const player = await world.connect(gateway, { scene: 'town', pos: [0, 0] });
  const horn = { op: 'say', channel: 'local', text: 'toot', range: 'horn' };
  expect(await player.code(horn)).toBe('forbidden');
  await setRules(player, { ranges: ['horn'] });
  await player.ok(horn);
});

test('scene needs a scene, takes no range, has no history, and has its own limit and mute', async () => {
  const gateway = await world.addGateway({ limits: { scene: { burst: 1, perSecond: 0.001 } } });
  const player = await world.connect(gateway);
  const say = { op: 'say', channel: 'scene', text: 'hello' };
  expect(await player.code(say)).toBe('not_in_scene');
  await player.ok({ op: 'enter', scene: 'town', pos: [0, 0] });
  expect(await player.code({ ...say, range: 'say' })).toBe('bad_request');
  expect(await player.code({ op: 'history', channel: 'scene' })).toBe('bad_request');
  await player.ok(say);
  expect(await player.code(say)).toBe('rate_limited');
  await admin.ok('PUT', `/v1/players/${player.id}/mute`, { channel: 'scene' });
  await eventually(async () => expect(await player.code(say)).toBe('muted'));
  await player.say('local', 'still here');
});
