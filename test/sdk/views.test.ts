import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { numbered } from '../support/numbers.ts';
import { until } from '../support/until.ts';
import { useWorld } from '../support/world.ts';
import { startPlayer, startServer } from './sessions.ts';

const world = useWorld({ scenes: { default: { view: 50 }, duel: { lineCapacity: 1 }, mud: { speedLimit: 1 } } });
const VIEW_EVENTS = ['enter', 'move', 'change', 'emit', 'leave'];

/** Such as `enter wolf`, for each view event so far. */
function story(events) {
  return events.filter(([name]) => VIEW_EVENTS.includes(name)).map(([name, { id }]) => `${name} ${id}`);
}

async function watcherIn(scene, options = {}) {
  const watcher = await startPlayer(world, { gateway: world.gateways[1], ...options });
  await watcher.player.enter(scene, [0, 0, 0]);
  return watcher;
}

describe('a player’s view', () => {
  test('follows another player from enter to leave', async () => {
    const scene = world.unique('default/');
    const [{ player, events }, other] = [await watcherIn(scene), await startPlayer(world)];
    await other.player.enter(scene, [5, 5, 0], { state: { hat: 1 } });
    await expect
      .poll(() => player.view.get(other.id))
      .toMatchObject({ kind: 'player', pos: [5, 5, 0], state: { hat: 1 } });
    const entity = player.view.get(other.id);
    other.player.move([6, 7, 0]);
    await expect.poll(() => entity.pos).toEqual([6, 7, 0]);
    await other.player.setState({ hat: 2 });
    await expect.poll(() => entity.state).toEqual({ hat: 2 });
    await other.player.emit('wave', { hand: 'left' });
    await expect.poll(() => events.at(-1).slice(2)).toEqual([{ event: 'wave', data: { hand: 'left' } }, player.id]);
    other.player.move([500, 0, 0]);
    await until(() => player.view.size === 0);
    expect(story(events)).toEqual(VIEW_EVENTS.map((name) => `${name} ${other.id}`));
  });

  test('shows only what differs after a reconnect, and empties on close', async () => {
    const scene = world.unique('default/');
    const { server } = await startServer(world);
    const [stays, walks, goes, comes] = ['stays', 'walks', 'goes', 'comes'].map((id) => world.unique(id));
    const npc = (id) => ({ id, kind: 'npc', pos: [1, 1, 0] });
    await server.put(scene, [stays, walks, goes].map(npc));
    const { player, events, goAway, comeBack } = await watcherIn(scene);
    const witness = await watcherIn(scene);
    await until(() => player.view.size === 4);
    await goAway();
    events.length = 0;
    server.move(walks, [2, 2, 0]);
    await Promise.all([server.remove(goes), server.put(scene, [npc(comes)])]);
    await until(() => witness.player.view.has(comes) && !witness.player.view.has(goes));
    await comeBack();
    await until(() => !player.view.has(goes));
    expect(story(events).sort()).toEqual([`enter ${comes}`, `leave ${goes}`, `move ${walks}`]);
    player.close();
    expect(player.view.size).toBe(0);
  });

  test('gets another player back with the state and facing that an `enter` left alone', async () => {
    const scene = world.unique('default/');
    const [{ player }, other] = [await watcherIn(scene), await startPlayer(world)];
    await other.player.enter(scene, [5, 5, 0], { state: 'old', facing: 90 });
    await other.player.setState('new');
    await other.player.enter(scene, [6, 6, 0], { state: undefined });
    await expect.poll(() => player.view.get(other.id)).toMatchObject({ pos: [6, 6, 0], state: 'new', facing: 90 });
    await other.goAway();
    await until(() => player.view.size === 0);
    await other.comeBack();
    await until(() => player.view.size === 1);
    expect(player.view.get(other.id)).toMatchObject({ state: 'new', facing: 90 });
  });
});

test('a player comes back to its line, or to another if that has filled', async () => {
  const { player, id, goAway, comeBack } = await startPlayer(world);
  await player.enter('duel', [0, 0], { line: 2 });
  const isGone = async () => !(await world.store.players.load(id)).record.gateway;
  await goAway();
  await until(isGone);
  await comeBack();
  expect(await player.locate()).toMatchObject({ line: 2 });
  await goAway();
  const rival = await world.connect(1);
  await until(async () => !(await rival.code({ op: 'enter', scene: 'duel', pos: [0, 0], line: 2 })));
  await comeBack();
  expect([(await player.locate()).line, player.place.line]).toEqual([1, 1]);
  expect((await player.lines()).lines).toHaveLength(2);
});

test('a move over the speed limit is an error event, and may be tried again', async () => {
  const { player, of } = await startPlayer(world);
  await player.enter('mud', [0, 0]);
  for (const tries of [1, 2]) {
    player.move([5000, 0]);
    await expect.poll(() => of('error').map(({ code }) => code)).toEqual(Array(tries).fill('rejected'));
  }
});

describe('a game server', () => {
  test('hears of what its monster sees, speaks as it, and queries around it', async () => {
    const [scene, wolf] = [world.unique('default/'), world.unique('wolf')];
    const { server, events } = await startServer(world);
    await server.put(scene, [{ id: wolf, kind: 'wolf', name: 'Wolf', pos: [10, 0, 0], view: 20, sees: ['player'] }]);
    const { player, id, of } = await watcherIn(scene);
    await expect.poll(() => events.at(-1)).toMatchObject(['enter', { id }, wolf]);
    await until(() => player.view.has(wolf));
    expect([...server.viewOf(wolf).keys()]).toEqual([id]);
    expect(await server.sets(wolf)).toMatchObject({ watching: [id] });
    expect(await server.query(scene, { center: [0, 0, 0], radius: 15, kinds: ['player'] })).toEqual([id]);
    await Promise.all([server.speak(wolf, 'Grr'), server.emit(wolf, 'howl'), server.setState(wolf, 'angry')]);
    await expect
      .poll(() => [of('message')[0]?.name, of('emit').length, player.view.get(wolf).state])
      .toEqual(['Wolf', 1, 'angry']);
    server.move(wolf, [40, 0, 0]);
    await expect.poll(() => events.at(-1)).toMatchObject(['leave', { id }, wolf]);
  });

  test('puts and moves more than a frame holds, and a query sees the moves before it', async () => {
    const scene = world.unique('default/');
    const { server, of } = await startServer(world);
    const ids = numbered(20_000, `${scene}-a-rather-long-name-`);
    await server.put(
      scene,
      ids.map((id, i) => ({ id, kind: 'drop', pos: [i % 200, i / 200, 0] })),
    );
    server.moves(ids.map((id, i) => [id, 1000 + (i % 200) * 1.1, Math.floor(i / 200) * 1.1, 0]));
    server.move(ids.at(-1), [-500, 0, 0]);
    expect(await server.query(scene, { center: [-500, 0], radius: 1 })).toEqual([ids.at(-1)]);
    expect(await server.query(scene, { center: [1000, 0], radius: 1 })).toEqual([ids[0]]);
    await server.remove(ids);
    expect(await server.query(scene, { center: [1000, 0], radius: 50 })).toEqual([]);
    expect([of('status'), of('error')]).toEqual([['connected'], []]);
  });

  test('merges moves while the gateway does not read, and the last arrives', async () => {
    const scene = world.unique('default/');
    const { server } = await startServer(world);
    const ids = numbered(2000, `${scene}-${'x'.repeat(100)}`);
    await server.put(
      scene,
      ids.map((id) => ({ id, kind: 'drop', pos: [0, 0, 0] })),
    );
    const send = vi.spyOn(WebSocket.prototype, 'send');
    onTestFinished(() => send.mockRestore());
    // The gateway shares this thread, and microtasks give it no turn.
    for (let tick = 1; tick <= 400; tick++) {
      server.moves(ids.map((id, i) => [id, tick, i, 0]));
      void server.emit(ids[0], 'tick');
      for (let hop = 0; hop < 3; hop++) await null;
    }
    const bytes = send.mock.calls.reduce((sum, [frame]) => sum + frame.length, 0);
    expect(bytes).toBeLessThan((400 * 2000 * 120) / 4);
    expect(await server.query(scene, { center: [400, 1999], radius: 0.5 })).toEqual([ids[1999]]);
  });

  test('keeps what it had when a put is refused, and refuses bad moves itself', async () => {
    const [scene, id] = [world.unique('default/'), world.unique('npc')];
    const { server } = await startServer(world);
    await server.put(scene, [{ id, kind: 'npc', pos: [0, 0, 0] }]);
    const refused = server.put(
      'nowhere',
      [id, 'new'].map((id) => ({ id, kind: 'npc', pos: [0, 0, 0] })),
    );
    await expect(refused).rejects.toMatchObject({ code: 'not_found' });
    expect([server.has(id), server.has('new')]).toEqual([true, false]);
    expect(() => server.move('new', [0, 0, 0])).toThrow('"new" has not been put');
    expect(() => server.move(id, [0, Infinity, 0])).toThrow(/within ±1e9/);
    expect(() => server.move(id, [1, 2])).toThrow('a move needs x, y and z, height included, within ±1e9, not 1, 2');
  });

  test('puts its world back as it now stands, on a gateway that never had it', async () => {
    const scene = world.unique('default/');
    const first = await world.addGateway();
    const { server, of } = await startServer(world, { gateway: first, fallback: world.gateways[0] });
    const [moved, removed, added] = ['moved', 'removed', 'added'].map((id) => world.unique(id));
    const npc = (id) => ({ id, kind: 'npc', pos: [1, 1, 0] });
    await server.put(scene, [moved, removed].map(npc));
    await server.setState(moved, { hp: 3 });
    const meanwhile = new Promise((resolve) => {
      const stop = server.on('status', () => {
        stop();
        resolve(Promise.all([server.remove(removed), server.put(scene, [npc(added)])]));
        server.moves([
          [moved, 2, 2, 0],
          [added, 3, 3, 0],
        ]);
      });
    });
    await Promise.all([first.close(), meanwhile]);
    const { player } = await watcherIn(scene);
    const seen = () => Object.fromEntries([...player.view.values()].map(({ id, pos, state }) => [id, [pos, state]]));
    await expect.poll(seen).toEqual({ [moved]: [[2, 2, 0], { hp: 3 }], [added]: [[3, 3, 0], undefined] });
    expect(of('error')).toEqual([]);
  });

  test('keeps its monsters’ views unbroken over a reconnect', async () => {
    const [scene, wolf] = [world.unique('default/'), world.unique('wolf')];
    const { server, events, goAway, comeBack } = await startServer(world);
    await server.put(scene, [{ id: wolf, kind: 'wolf', pos: [10, 0, 0], view: 20, sees: ['player'] }]);
    const [, goes, witness] = [
      await watcherIn(scene),
      await watcherIn(scene),
      await watcherIn(scene, { gateway: world.gateways[0] }),
    ];
    await until(() => server.viewOf(wolf).size === 3);
    await goAway();
    events.length = 0;
    await goes.player.exit();
    await until(() => !witness.player.view.has(goes.id));
    await comeBack();
    await until(() => server.viewOf(wolf).size < 3);
    expect(story(events)).toEqual([`leave ${goes.id}`]);
  });
});

describe('a placed player', () => {
  async function placed() {
    const scene = world.unique('default/');
    const [{ server }, sdk] = [await startServer(world), await watcherIn(world.unique('default/'))];
    await server.put(scene, [{ id: sdk.id, kind: 'player', pos: [100, 0, 0] }]);
    await until(() => sdk.player.place.placed);
    return { ...sdk, server, scene };
  }

  test('stays where the game server has it, through its own moves and reconnects', async () => {
    const { player, id, server, scene, of, goAway, comeBack } = await placed();
    player.move([0, 0, 0]);
    await goAway();
    await comeBack();
    await until(() => of('placed').length === 2);
    expect(await server.query(scene, { center: [100, 0, 0], radius: 1 })).toEqual([id]);
    await server.release(id);
    await expect.poll(() => of('released')).toMatchObject([{ inScene: true }]);
    player.move([260, 0, 0]);
    expect(await player.locate()).toMatchObject({ cell: [6, 0] });
    expect(of('error')).toEqual([]);
  });

  test('learns that it was removed while it was away', async () => {
    const { player, id, server, of, goAway, comeBack } = await placed();
    await goAway();
    await server.remove(id);
    await comeBack();
    await expect.poll(() => of('released')).toMatchObject([{ inScene: false }]);
    expect(player.place).toBeUndefined();
  });

  test('does not go back to its own place if it was placed while away', async () => {
    const scene = world.unique('default/');
    const [{ server }, { player, id, of, goAway, comeBack }] = [await startServer(world), await watcherIn('default')];
    await goAway();
    await server.put(scene, [{ id, kind: 'player', pos: [100, 0, 0] }]);
    await comeBack();
    await until(() => player.place?.placed);
    await player.say('local', 'where am I?');
    expect([player.place.scene, of('error')]).toEqual([scene, []]);
  });
});
