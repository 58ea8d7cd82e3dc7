import { it } from 'vitest';
import { numbered } from '../support/numbers.ts';
import { until } from '../support/until.ts';
import type { Json, TestPlayer, World } from '../support/world.ts';
import { ENCODINGS, type Game } from './game.ts';
import { scriptedGateway, WELCOME } from './scripted-gateway.ts';

export const wolf = (fields?: object) => ({ id: 'wolf', kind: 'monster', pos: [0, 0, 0], ...fields });

/** Everything of one part, such as `enter`, in the `view` events that a player has had. */
export const viewed = (player: TestPlayer, part: string): Json[] =>
  player.all({ type: 'view' }).flatMap((view) => view[part] ?? []);

/** What every game-server SDK must do while its connection holds. */
export function runsAWorld(world: World, game: Game) {
  const newScene = () => `default/${world.unique('s')}`;
  const near = (scene: string, center: number[], more?: object) =>
    game.ok('query', scene, { center, radius: 1, ...more }).then(({ ids }) => ids);

  it('shows an entity to a player on another gateway, from its put to its removal', async ({ expect }) => {
    const scene = newScene();
    const player = await world.connect(1, { scene, pos: [5, 0, 0] });
    await game.open();
    // Asked before there is a connection.
    await game.ok('put', scene, [wolf({ name: 'Grå', state: { hp: 3 } }), wolf({ id: 'trap', hidden: true })]);
    await expect.poll(() => viewed(player, 'enter')).toEqual([wolf({ name: 'Grå', state: { hp: 3 } })]);

    await game.ok('moves', ['wolf', 1.5, -2.25, 0]);
    await expect.poll(() => viewed(player, 'move')).toEqual([['wolf', 1.5, -2.25, 0]]);
    await game.ok('setState', 'wolf', 'asleep');
    await expect.poll(() => viewed(player, 'change')).toEqual([{ id: 'wolf', state: 'asleep' }]);
    await game.ok('emit', 'wolf', 'howl', [1]);
    await expect.poll(() => viewed(player, 'emit')).toEqual([{ id: 'wolf', event: 'howl', data: [1] }]);
    const { id } = await game.ok('speak', 'wolf', 'Awoo', { range: 'shout', data: { mood: 2 } });
    expect(await player.hears('Awoo')).toMatchObject({ id, from: 'wolf', range: 'shout', data: { mood: 2 } });
    await game.ok('speak', 'wolf', 'Run', { to: player.id });
    expect(await player.hears('Run')).toMatchObject({ to: player.id });

    expect((await game.ok('look', 'wolf')).has).toBe(true);
    await game.ok('remove', ['wolf']);
    await expect.poll(() => viewed(player, 'leave')).toEqual(['wolf']);
    expect([(await game.ok('look', 'wolf')).has, game.all('error')]).toEqual([false, []]);
  });

  it.for(ENCODINGS)('is told what each of its entities sees, in %s', async (encoding, { expect }) => {
    const scene = newScene();
    const player = await world.connect(1, { scene, pos: [5, 0, 0], claims: { name: 'Bo' } });
    await game.connect({ options: { encoding } });
    await game.ok('put', scene, [wolf({ view: 10, sees: ['player'] }), wolf({ id: 'blind' })]);
    const seen = { id: player.id, watcher: 'wolf' };
    expect(await game.gets('enter')).toMatchObject({ ...seen, kind: 'player', name: 'Bo', pos: [5, 0, 0] });
    await player.ok({ op: 'move', pos: [6.25, 1, 0] });
    expect(await game.gets('move')).toMatchObject({ ...seen, pos: [6.25, 1, 0] });
    await player.ok({ op: 'state', state: { hat: 1 } });
    expect(await game.gets('change')).toMatchObject({ ...seen, state: { hat: 1 } });
    await player.ok({ op: 'emit', event: 'wave', data: 2 });
    expect(await game.gets('emit')).toEqual({ ...seen, event: 'wave', data: 2 });
    expect((await game.ok('look', 'wolf')).view).toMatchObject([{ id: player.id, pos: [6.25, 1, 0] }]);
    expect(await game.ok('sets', 'wolf')).toEqual({ watching: [player.id], watchers: [player.id] });
    expect((await game.ok('sets', player.id, { scene, line: 1 })).watchers).toEqual(['wolf']);

    await game.ok('remove', ['wolf']);
    expect(await game.gets('leave')).toMatchObject(seen);
    expect([(await game.ok('look', 'wolf')).view, game.all('enter').length]).toEqual([[], 1]);

    // The same id starts with an empty view.
    await player.ok({ op: 'move', pos: [500, 0, 0] });
    const other = await world.connect(1, { scene, pos: [2, 0, 0] });
    await game.ok('put', scene, [wolf({ view: 10, sees: ['player'] })]);
    await game.gets('enter', ({ id }) => id === other.id);
    await other.ok({ op: 'move', pos: [3, 0, 0] });
    expect(await game.gets('move', ({ id }) => id === other.id)).toMatchObject({ pos: [3, 0, 0] });
  });

  it.for(ENCODINGS)(
    'moves and turns an entity exactly at the edge of the world, in %s',
    async (encoding, { expect }) => {
      const scene = newScene();
      const player = await world.connect(1, { scene, pos: [1e9, -1e9, 0] });
      await game.connect({ options: { encoding } });
      await game.ok('put', scene, [wolf({ pos: [1e9, -1e9, 0], facing: 90 })]);
      await expect.poll(() => viewed(player, 'enter')).toMatchObject([{ facing: 90 }]);
      await game.ok('moves', ['wolf', 999999999.99, -999999999.01, 0, -45]);
      await expect.poll(() => viewed(player, 'move')).toEqual([['wolf', 999999999.99, -999999999.01, 0, 315]]);
      await game.ok('moves', ['wolf', 999999999.123, -1e9, 0]);
      await expect.poll(() => viewed(player, 'move')[1]).toEqual(['wolf', 999999999.12, -1e9, 0, 315]);
    },
  );

  it('sends its moves in binary by default', async ({ expect }) => {
    let sent: Buffer | undefined;
    const gateway = await scriptedGateway(game, ({ op, ref, bytes }, send) => {
      if (op === 'moves') sent = bytes;
      else send(op === 'hello' ? WELCOME : { type: 'ok', ref });
    });
    await game.connect({ gateway });
    await game.ok('put', 'default', [wolf()]);
    await game.ok('moves', ['wolf', 5, 0, -0.5, 180]);
    await expect.poll(() => sent?.toString('hex')).toBe('01000204776f6c66e807006378');
  });

  it('puts entities on layers, in every view, and listening', async ({ expect }) => {
    const scene = newScene();
    const player = await world.connect(1, { scene, pos: [1, 0, 0] });
    await game.connect();
    await game.ok('put', scene, [
      wolf({ id: 'ghost', layers: { seenOn: ['dead'], hearsOn: ['dead'] }, hears: true }),
      wolf({ id: 'boss', pos: [5000, 0, 0], alwaysSeen: true }),
      wolf({ id: 'smith', hears: true }),
    ]);
    await expect
      .poll(() =>
        viewed(player, 'enter')
          .map(({ id }) => id)
          .sort(),
      )
      .toEqual(['boss', 'smith']);
    await player.say('local', 'A sword, please');
    await game.hears('A sword, please');
    await game.ok('speak', 'boss', 'Tremble', { channel: 'scene' });
    expect(await player.hears('Tremble')).toMatchObject({ channel: 'scene', from: 'boss' });
    expect(game.all('message')).toMatchObject([{ from: player.id, listener: 'smith' }]);
  });

  it('takes a player from another server, and does not take them back after losing them', async ({ expect }) => {
    const scene = newScene();
    const [player, rival] = await Promise.all([world.connect(1), world.connect(1, { claims: { role: 'server' } })]);
    const entities = [{ id: player.id, kind: 'player', pos: [0, 0, 0], takeover: true }];
    await rival.ok({ op: 'put', scene, entities });
    await game.connect();
    await game.ok('put', scene, entities);
    await rival.event({ type: 'takenOver', by: game.id });
    await rival.ok({ op: 'put', scene, entities });
    expect(await game.gets('takenOver')).toEqual({ id: player.id, by: rival.id });
    expect((await game.ok('look', player.id)).has).toBe(false);

    await game.ok('put', scene, entities);
    await until(() => rival.all({ type: 'takenOver' }).length === 2);
    await game.goAway();
    await rival.ok({ op: 'put', scene, entities });
    await game.comeBack();
    await until(async () => !(await game.ok('look', player.id)).has);
    expect(rival.all({ type: 'takenOver' })).toHaveLength(2);
  });

  it('asks about an area, after the moves that it has made', async ({ expect }) => {
    const scene = newScene();
    await game.connect();
    await game.ok('put', scene, [wolf(), { id: 'coin', kind: 'drop', pos: [50, 3, 0] }]);
    await game.ok('put', scene, [wolf({ id: 'other' })], { line: 2 });
    const [, ids] = await Promise.all([game.ok('moves', ['wolf', 50, 0, 0]), near(scene, [50, 0, 0])]);
    expect([ids, await near(scene, [0, 0, 0], { line: 2 })]).toEqual([['wolf'], ['other']]);
    const area = { center: [50, 0, 0], width: 1, depth: 8, kinds: ['drop'] };
    expect(await game.ok('query', scene, area)).toEqual({ ids: ['coin'] });
    expect(await game.ok('lines', scene)).toHaveProperty('lines');
  });

  it('sends only the last of the moves that it makes at once', async ({ expect }) => {
    const scene = newScene();
    await game.connect();
    await game.ok('put', scene, [wolf()]);
    const ops = await world.gateways[0]!.metric('earshot_ops_total');
    await game.ok('moves', ...Array.from({ length: 3000 }, (_, step) => ['wolf', step + 1, 0, 0]));
    expect(await near(scene, [3000, 0, 0])).toEqual(['wolf']);
    expect((await world.gateways[0]!.metric('earshot_ops_total')) - ops).toBe(2);
  });

  it('puts, moves and removes more than fits in a frame', async ({ expect }) => {
    const scene = newScene();
    const ids = numbered(2500, '狼'.repeat(40));
    await game.connect();
    await game.ok(
      'put',
      scene,
      ids.map((id) => wolf({ id, state: '字'.repeat(120) })),
    );
    await game.ok('moves', ...ids.map((id) => [id, 90, 0, 0]));
    expect(await near(scene, [90, 0, 0])).toHaveLength(ids.length);
    await game.ok('remove', ids);
    expect([await near(scene, [90, 0, 0]), game.all('status').length]).toEqual([[], 1]);
  });

  it('places a player, moves them, and lets them go', async ({ expect }) => {
    const scene = newScene();
    const player = await world.connect(1);
    await game.connect();
    await game.ok('put', scene, [{ id: player.id, kind: 'player', pos: [1, 2, 0] }]);
    expect(await player.event({ type: 'placed' })).toMatchObject({ scene, pos: [1, 2, 0] });
    await game.ok('moves', [player.id, 70, 0, 0]);
    await until(async () => (await near(scene, [70, 0, 0])).length === 1);
    await game.ok('release', [player.id]);
    expect(await player.event({ type: 'released' })).toMatchObject({ inScene: true });
    expect((await game.ok('look', player.id)).has).toBe(false);
  });

  it('names the cause of a refusal, and keeps what it had', async ({ expect }) => {
    const scene = newScene();
    await game.connect({ claims: { scenes: [scene] } });
    await game.ok('put', scene, [wolf()]);
    expect(await game.ask('put', newScene(), [wolf(), wolf({ id: 'cub' })])).toMatchObject({ code: 'forbidden' });
    expect(await game.ask('moves', ['cub', 1, 0, 0])).toMatchObject({
      code: 'not_found',
      message: '"cub" has not been put',
    });
    expect((await game.ask('moves', ['wolf', 2e9, 0, 0])).message).toContain('within ±1e9, not ');
    await game.ok('moves', ['wolf', 40, 0, 0]);
    expect([await near(scene, [40, 0, 0]), game.all('status').length]).toEqual([['wolf'], 1]);
  });

  it('sends its last moves as it closes, and fails what comes after', async ({ expect }) => {
    const scene = newScene();
    const player = await world.connect(1, { scene, pos: [5, 0, 0] });
    await game.connect();
    await game.ok('put', scene, [wolf()]);
    await player.event({ type: 'view' });
    await Promise.all([game.ok('moves', ['wolf', 2, 0, 0]), game.ok('close')]);
    await expect.poll(() => viewed(player, 'move')).toEqual([['wolf', 2, 0, 0]]);
    expect(await game.ask('put', scene, [wolf()])).toMatchObject({ code: 'closed' });
  });
}
