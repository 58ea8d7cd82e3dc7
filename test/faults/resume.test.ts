import fc from 'fast-check';
import { expect, test } from 'vitest';
import { numbered } from '../support/numbers.ts';
import { until } from '../support/until.ts';
import { useWorld } from '../support/world.ts';
import { story } from './rig.ts';

const world = useWorld({ channels: { room: { history: 50 }, world: { history: 5000 } } });

async function roomOfTwo() {
  const room = world.unique('room:r');
  const [a, b] = [await world.connect(0), await world.connect(1)];
  await a.ok({ op: 'join', channel: room });
  const { cursor } = await b.ok({ op: 'join', channel: room });
  await b.leave();
  const comeBack = (from = cursor) => world.connect(0, { id: b.id, resume: { [room]: from } });
  return { room, a, comeBack };
}

test('a resume after silence is complete', async () => {
  const { room, a, comeBack } = await roomOfTwo();
  const b = await comeBack();
  await a.say(room, 'first');
  await b.hears('first');
  expect(story(b, room)).toEqual(['first']);
});

test.each([
  [50, []],
  [51, ['gap']],
])('with a log of 50, missing %i messages gives what is kept after %j', async (missed, warning) => {
  const { room, a, comeBack } = await roomOfTwo();
  const texts = numbered(missed);
  await Promise.all(texts.map((text) => a.say(room, text)));
  const b = await comeBack();
  await b.hears(texts.at(-1)!);
  expect(story(b, room)).toEqual([...warning, ...texts.slice(-50)]);
});

test('a cursor that the log never gave out gets a gap, which nobody else sees', async () => {
  const { room, a, comeBack } = await roomOfTwo();
  const b = await comeBack('999999999999999-999999999999999');
  await b.event({ type: 'gap' });
  await a.say(room, 'next');
  await Promise.all([a.hears('next'), b.hears('next')]);
  expect([story(a, room), story(b, room)]).toEqual([['next'], ['gap', 'next']]);
});

test('a resume gives nothing of a channel that the player is not in', async () => {
  const { room, a } = await roomOfTwo();
  await a.say(room, 'private');
  const stranger = await world.connect(1, { resume: { [room]: '0-0' } });
  await stranger.say('world', 'round trip');
  expect(Object.keys(stranger.welcome.channels)).not.toContain(room);
  expect(stranger.all({ channel: room })).toEqual([]);
});

test('a replay far larger than the outbox is paced to a client that stops reading, and joins the live stream', {
  timeout: 180_000,
}, async () => {
  const small = await world.addGateway({ delivery: { outboxBytes: 65_536, drainSeconds: 0 } });
  const a = await world.connect(0);
  const texts = numbered(3000, 'x');
  await Promise.all(texts.map((text) => a.say('world', text, { data: 'd'.repeat(2000) })));
  const b = await world.connect(small, { resume: a.welcome.channels });
  b.socket.pause();
  await until(async () => (await small.metric('earshot_outbox_bytes')) >= 32_768, { seconds: 60 });
  await a.say('world', 'meanwhile');
  expect(await small.metric('earshot_outbox_bytes')).toBeLessThan(2 * 65_536);
  b.socket.resume();
  await b.hears('meanwhile', 90);
  expect(story(b, 'world')).toEqual([...texts, 'meanwhile']);
  expect(b.largestFrame).toBeLessThanOrEqual(16_384);
});

test('players who come back together share their reads of the log', async () => {
  const a = await world.connect(0);
  await a.say('world', 'missed by all');
  const before = await world.redis.stat('cmdstat_xrange');
  const resume = { world: a.welcome.channels.world };
  const crowd = await Promise.all(Array.from({ length: 100 }, () => world.connect(0, { resume })));
  await Promise.all(crowd.map((player) => player.hears('missed by all')));
  expect((await world.redis.stat('cmdstat_xrange')) - before).toBeLessThan(25);
  await Promise.all(crowd.map((player) => player.leave()));
});

test('from any cursor, on either gateway and while others talk, a resume gives exactly what follows', async () => {
  const a = await world.connect(0);
  const said: { text: string; cursor: string }[] = [];
  const say = async () => {
    const text = world.unique('t');
    said.push({ text, cursor: (await a.say('world', text)).cursor });
  };
  await say();
  const resumes = fc.asyncProperty(fc.nat(1), fc.nat(40), fc.nat(20), async (gateway, back, during) => {
    const from = Math.max(0, said.length - 1 - back);
    const arriving = world.connect(gateway, { resume: { world: said[from]!.cursor } });
    for (let i = 0; i <= during; i++) await say();
    const b = await arriving;
    await b.hears(said.at(-1)!.text);
    expect(story(b, 'world')).toEqual(said.slice(from + 1).map(({ text }) => text));
    await b.leave();
  });
  await fc.assert(resumes, { seed: 3, numRuns: 40 });
});
