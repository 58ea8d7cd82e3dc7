import { CloseCode, connect, EarshotError } from '@earshot/client';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { numbered } from '../support/numbers.ts';
import { until } from '../support/until.ts';
import { token, useWorld } from '../support/world.ts';
import { startPlayer, urlOf } from './sessions.ts';

const world = useWorld();

/** The frames that the SDK sends from now on. The tests' bare players also send through `ws`, but never arrays. */
function spyOnFrames() {
  const send = vi.spyOn(WebSocket.prototype, 'send');
  onTestFinished(() => send.mockRestore());
  return () => send.mock.calls.map(([frame]) => `${frame}`).filter((frame) => frame.startsWith('[{"op"'));
}

describe('ops', () => {
  test('wait for the connection, and resolve with their results', async () => {
    const { player, id, of } = await startPlayer(world, { claims: { name: 'Zoë' } });
    const scene = world.unique('default/');
    const [place, said] = await Promise.all([
      player.enter(scene, [60, -60, 0]),
      player.say('local', 'hi', { range: 'shout', data: { item: 7 } }),
    ]);
    expect(place).toEqual({ line: 1, cell: [2, -1], channel: `cell:${scene}:1:2:-1` });
    expect(player).toMatchObject({ id, name: 'Zoë', status: 'connected', place: { scene, line: 1 } });
    await expect.poll(() => of('message')).toMatchObject([{ id: said.id, range: 'shout', data: { item: 7 } }]);
    await player.exit();
    expect(player.place).toBeUndefined();
  });

  test('run a team from invitation to removal', async () => {
    const [a, b] = [await startPlayer(world), await startPlayer(world, { gateway: world.gateways[1] })];
    await b.player.ready;
    const { channel } = await a.player.createTeam();
    await a.player.invite(channel, { name: b.id.toUpperCase() });
    await expect.poll(() => b.of('invite')).toMatchObject([{ channel, from: a.id }]);
    await b.player.accept(channel);
    await b.player.say(channel, 'ready');
    await a.player.promote(channel, b.id);
    expect(await a.player.members(channel)).toMatchObject({ leader: b.id, members: { length: 2 } });
    expect(await a.player.history(channel)).toMatchObject({ messages: [{ text: 'ready' }], next: null });
    await b.player.kick(channel, a.id);
    await expect.poll(() => a.of('left')).toEqual([{ channel }]);
    expect(a.of('joined')).toEqual([{ channel }]);
    expect(a.of('member')).toContainEqual({ type: 'member', channel, player: b.id, change: 'joined' });
    expect([...a.player.channels.keys()].sort()).toEqual(['whisper', 'world']);
  });

  test('report a message that was received', async () => {
    const [{ player, id, of }, other] = [await startPlayer(world), await world.connect(1)];
    await player.ready;
    await other.ok({ op: 'whisper', to: id, text: 'rude' });
    const message = await until(() => of('message').find(({ text }) => text === 'rude'));
    expect(await player.report(message, 'abuse')).toEqual({ report: expect.any(String) });
  });

  test('block and unblock in the order called', async () => {
    const { player } = await startPlayer(world);
    const [, , , { players }] = await Promise.all([
      player.block('x'),
      player.block('y'),
      player.unblock('x'),
      player.blocks(),
    ]);
    expect(players).toEqual(['y']);
  });

  test('reject with the gateway’s code and details', async () => {
    const gateway = await world.addGateway({ limits: { world: { burst: 1, perSecond: 0.01 } } });
    const { player } = await startPlayer(world, { gateway });
    await expect(player.say('local', 'hi')).rejects.toMatchObject({ code: 'not_in_scene' });
    await player.say('world', 'one');
    const error = await player.say('world', 'two').catch((error) => error);
    expect(error).toBeInstanceOf(EarshotError);
    expect(error).toMatchObject({ code: 'rate_limited', retryAfterMs: expect.any(Number) });
  });

  test('that cannot be sent fail alone, and the connection stays', async () => {
    const { player, of } = await startPlayer(world);
    const loop = {};
    loop.self = loop;
    await expect(player.say('world', '好'.repeat(5500))).rejects.toMatchObject({ code: 'too_long' });
    await expect(player.say('world', 'hi', { data: loop })).rejects.toMatchObject({ code: 'bad_request' });
    await expect(player.enter('default', [0, Number.NaN])).rejects.toMatchObject({ code: 'bad_request' });
    expect(() => player.move([1, null, 0])).toThrow(/two or three numbers/);
    await player.say('world', 'fine');
    expect(of('status')).toEqual(['connected']);
  });

  test('of one turn share frames of at most 16 KiB', async () => {
    const { player, texts } = await startPlayer(world);
    await player.enter(world.unique('default/'), [0, 0]);
    const frames = spyOnFrames();
    const said = numbered(30, '好'.repeat(400));
    await Promise.all(said.map((text) => player.say('local', text)));
    expect(frames().map((frame) => Buffer.byteLength(frame) <= 16384)).toEqual([true, true, true]);
    await expect.poll(() => texts('local')).toEqual(said);
  });

  test('are refused past a thousand unanswered, and fail when the session is closed', async () => {
    const { player, goAway } = await startPlayer(world);
    await player.ready;
    await goAway();
    const waiting = numbered(1000).map((text) => player.say('world', text).catch(({ code }) => code));
    await expect(player.say('world', 'one more')).rejects.toMatchObject({ code: 'full' });
    player.close();
    expect(new Set(await Promise.all(waiting))).toEqual(new Set(['closed']));
    await expect(player.join('room:a')).rejects.toMatchObject({ code: 'closed' });
  });
});

describe('moves', () => {
  test('are thinned, and speech comes from where the player stood', async () => {
    const scene = world.unique('default/');
    const [near, far] = [
      await world.connect(1, { scene, pos: [1000, 0] }),
      await world.connect(1, { scene, pos: [2000, 0] }),
    ];
    const { player } = await startPlayer(world);
    await player.enter(scene, [0, 0]);
    const frames = spyOnFrames();
    for (let x = 1; x <= 1000; x++) player.move([x, 0]);
    const first = player.say('local', 'near');
    for (let x = 1001; x <= 2000; x++) player.move([x, 0]);
    await Promise.all([first, player.say('local', 'far'), near.hears('near'), far.hears('far')]);
    expect([near.texts('local'), far.texts('local')]).toEqual([['near'], ['far']]);
    expect(JSON.parse(frames()[0]).map(({ op }) => op)).toEqual(['move', 'say', 'move', 'say']);
  });

  test('end with the last one, even if the rate limit dropped it', async () => {
    const gateway = await world.addGateway({ limits: { ops: { burst: 3, perSecond: 4 } } });
    const scene = world.unique('default/');
    const speaker = await world.connect(1, { scene, pos: [5000, 0] });
    const { player, texts, of } = await startPlayer(world, { gateway, movesPerSecond: 1000 });
    await player.enter(scene, [0, 0]);
    for (const x of [1, 2, 3, 4, 5, 6, 7, 8, 5000]) {
      player.move([x, 0]);
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
    await until(() => speaker.say('local', 'here?').then(() => texts('local').length > 0));
    expect(await gateway.metric('earshot_refusals_total')).toBeGreaterThan(0);
    expect(of('error')).toEqual([]);
  });

  test('meant for a scene that was refused do not apply to the old one', async () => {
    const { player } = await startPlayer(world);
    await player.enter('default', [10, 10]);
    const refused = player.enter('nowhere', [0, 0]);
    player.move([900, 900]);
    await expect(refused).rejects.toMatchObject({ code: 'not_found' });
    expect(await player.locate()).toMatchObject({ cell: [1, 1] });
  });
});

test('a listener that throws disturbs neither other listeners nor later events', async () => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  const { player } = await startPlayer(world);
  const [channel, heard] = [world.unique('room:'), []];
  const stop = player.on('message', () => {
    throw new Error('a bug in the game');
  });
  player.on('message', ({ text }) => heard.push(text));
  await Promise.all([player.join(channel), player.say(channel, 'a'), player.say(channel, 'b')]);
  await expect.poll(() => heard).toEqual(['a', 'b']);
  stop();
  await player.say(channel, 'c');
  await expect.poll(() => heard).toEqual(['a', 'b', 'c']);
  expect(logged).toHaveBeenCalledTimes(2);
});

describe('tokens', () => {
  const lasting = (sub, seconds) => token({ sub, exp: Date.now() / 1000 + seconds });

  test('are renewed before they expire, on the same connection', async () => {
    const id = world.unique('sdk');
    const fetchToken = vi.fn(() => lasting(id, 3600)).mockImplementationOnce(() => lasting(id, 4));
    const firstExpiry = Date.now() + 4000;
    const { player, of } = await startPlayer(world, { token: fetchToken });
    await until(() => Date.now() > firstExpiry + 1500);
    await player.blocks();
    expect(fetchToken).toHaveBeenCalledTimes(2);
    expect(of('status')).toEqual(['connected']);
  });

  test('are fetched again after a failure or an expired one, but not for an ordinary reconnect', async () => {
    const id = world.unique('sdk');
    const fetchToken = vi
      .fn(() => lasting(id, 3600))
      .mockRejectedValueOnce(new Error('backend down'))
      .mockImplementationOnce(() => lasting(id, -60));
    const { player, of, goAway, comeBack } = await startPlayer(world, { token: fetchToken });
    await player.ready;
    await goAway();
    await comeBack();
    expect(fetchToken).toHaveBeenCalledTimes(3);
    expect(of('error')).toMatchObject([{ message: expect.stringContaining('backend down') }]);
  });

  test.for([
    ['bad', 'not.a.token', CloseCode.badToken],
    ['expired', lasting('late', -60), CloseCode.tokenExpired],
  ])('that are %s end the session with the reason', async ([word, given, closeCode]) => {
    const { player } = await startPlayer(world, { token: given });
    const error = { code: 'closed', closeCode, message: expect.stringContaining(word) };
    await expect(player.say('world', 'hi')).rejects.toMatchObject(error);
    await expect(player.ready).rejects.toMatchObject(error);
  });
});

test.for([{ silenceMs: Infinity }, { timeoutMs: 300_000 }, { movesPerSecond: 0 }, { token: undefined }, { url: [] }])(
  'the option %o is refused by name',
  (option) => {
    const options = { url: urlOf(world.gateways[0]), token: 'unused', ...option };
    expect(() => connect(options)).toThrow(`${Object.keys(option)[0]} must`);
  },
);

test('a session that is replaced stays closed', async () => {
  const { player, id } = await startPlayer(world);
  await player.ready;
  const ended = new Promise((resolve) => player.on('status', (status, reason) => resolve([status, reason.closeCode])));
  await world.connect(1, { id });
  expect(await ended).toEqual(['closed', CloseCode.replaced]);
});

test('a list of gateways is tried in turn', async () => {
  const leaving = await world.addGateway();
  const player = connect({ url: [urlOf(leaving), urlOf(world.gateways[1])], token: token({ sub: 'roamer' }) });
  onTestFinished(() => player.close());
  await player.ready;
  await leaving.close();
  expect(await player.say('world', 'moved over')).toMatchObject({ cursor: expect.any(String) });
});
