import { compareCursors, encodeMessage, speakerOf } from '@earshot/protocol';
import { expect, test } from 'vitest';
import { mailboxKeysOf } from '../../packages/store/src/keys.ts';
import { useAdmin } from '../support/admin.ts';
import { numbered } from '../support/numbers.ts';
import { until } from '../support/until.ts';
import { type Json, useWorld } from '../support/world.ts';

const ROOM = 20;
const world = useWorld({ channels: { whisper: { history: ROOM } } });
const admin = useAdmin(world);
const keeping = { history: ROOM, retentionDays: 7 };

async function absentPlayer(): Promise<string> {
  const player = await world.connect(1);
  await player.leave();
  await until(async () => !(await world.store.players.describe([player.id]))[0]!.online);
  return player.id;
}

function whisper(to: string, text: string, key?: string): Promise<{ status: number; body: Json }> {
  return admin.ask('POST', `/v1/players/${to}/messages`, { text, key });
}

/** Fills a mailbox with whispers from the system, and returns their ids. */
async function fill(to: string): Promise<string[]> {
  const ids: string[] = [];
  for (const text of numbered(ROOM)) ids.push((await whisper(to, text, text)).body.id);
  return ids;
}

async function append(to: string, author: string, text: string, check?: 'mailbox'): Promise<string> {
  const id = world.store.ids.next();
  const event = encodeMessage({ id, channel: 'whisper', speaker: speakerOf(author, author), text, to }).json;
  const { whispers, logs, keys } = world.store;
  const appending = check
    ? whispers.post({ id, to, author, eventWith: () => event }, keeping)
    : logs.append(keys.player(to), keeping, { event, author, result: { id } });
  return appending.then(
    (outcome) => (typeof outcome === 'string' ? outcome : outcome.cursor ? 'sent' : 'blocked'),
    (refusal) => refusal.code,
  );
}

async function stored(player: string): Promise<string[]> {
  const entries = await world.store.logs.before(world.store.keys.player(player), keeping, undefined, 10 * ROOM);
  return entries.flatMap(({ message }) => message?.text ?? []).reverse();
}

test('the system may use all of a mailbox, and is refused once that is full of unread whispers', async () => {
  const to = await absentPlayer();
  const [first] = await fill(to);
  expect(await whisper(to, 'more')).toMatchObject({ status: 409, body: { code: 'full' } });
  expect(await whisper(to, 'm0', 'm0')).toMatchObject({ status: 201, body: { id: first } });
  const back = await world.connect(0, { id: to });
  await expect.poll(() => back.texts('whisper')).toEqual(numbered(ROOM));
  expect(back.all({ type: 'gap' })).toEqual([]);
});

test('whispers that have been read make room', async () => {
  const to = await absentPlayer();
  await fill(to);
  const [, second] = (await world.store.logs.before(world.store.keys.player(to), keeping, undefined, ROOM)).reverse();
  await world.store.players.markDelivered(to, second!.cursor);
  const statuses: number[] = [];
  for (const text of ['a', 'b', 'c']) statuses.push((await whisper(to, text)).status);
  expect(statuses).toEqual([201, 201, 409]);
  expect(await stored(to)).toEqual([...numbered(ROOM).slice(2), 'a', 'b']);
});

test('the limits hold among the entries of one batch', async () => {
  const to = await absentPlayer();
  const authors = [...'abcdefghijkl'].flatMap((author) => Array<string>(ROOM).fill(author));
  await Promise.all(authors.map((author) => append(to, author, author, 'mailbox')));
  expect((await stored(to)).join('')).toBe('aabbccdefg');
});

test('a ban frees the room that the player’s whispers take, and loses none of them', async () => {
  const [to, pest, other] = [await absentPlayer(), await world.connect(0), await world.connect(0)];
  for (const text of ['one', 'two']) await pest.ok({ op: 'whisper', to, text });
  for (const author of 'abcdefgh') await append(to, author, author, 'mailbox');
  expect(await other.code({ op: 'whisper', to, text: 'me too' })).toBe('full');
  await admin.ok('PUT', `/v1/players/${pest.id}/ban`, {});
  await other.ok({ op: 'whisper', to, text: 'me too' });
  expect(await stored(to)).toEqual(['one', 'two', ...'abcdefgh', 'me too']);
});

test('the whispers of blocked senders give way, behind a gap, before any other', async () => {
  const to = await absentPlayer();
  await append(to, 'friend', 'first', 'mailbox');
  for (const author of numbered(3 * ROOM)) {
    expect(await append(to, author, 'spam', 'mailbox')).toBe('sent');
    await world.store.players.block(to, author, 1000);
  }
  await append(to, 'friend', 'last', 'mailbox');
  expect((await stored(to)).length).toBeLessThanOrEqual(2 * ROOM);
  const back = await world.connect(0, { id: to });
  await back.hears('last');
  expect(back.texts('whisper')).toEqual(['first', 'last']);
  expect(back.all({ type: 'gap' })).toHaveLength(1);
});

test.each([1, 2, 3])('the room is right after any mix of changes to a mailbox (seed %i)', async (seed) => {
  const { logs, keys, players, redis } = world.store;
  const to = await absentPlayer();
  const log = keys.player(to);
  const [, stream, , , counts] = mailboxKeysOf(log);
  const pick = (below: number): number => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const outcomes = new Set<string>();
  for (let step = 0; step < 400; step++) {
    const { delivered } = (await players.load(to)).record;
    const entries = await logs.before(log, keeping, undefined, 10 * ROOM);
    const unread = entries.filter(({ cursor }) => compareCursors(cursor, delivered) > 0).reverse();
    const [some, action] = [unread[pick(unread.length + 3)]?.cursor, pick(24)];
    if (some && action === 0) await players.markDelivered(to, some);
    else if (some && action === 1) await logs.remove(log, [some]);
    else if (some && action === 2) await redis.send((redis) => redis.xtrim(stream, 'MINID', some));
    else if (action === 3) await redis.send((redis) => redis.del(pick(4) === 0 ? stream : counts));
    else {
      const author = `stranger${pick(9)}`;
      const own = unread.filter(({ message }) => message!.from === author).length;
      const outcome = await append(to, author, 'hello', 'mailbox');
      expect(outcome, `step ${step}`).toBe(4 * own < ROOM / 2 - unread.length ? 'sent' : 'full');
      outcomes.add(outcome);
    }
  }
  expect(outcomes.size).toBe(2);
});

test('a player’s own copy of a whisper pushes out none that they have not read', async () => {
  const [to, friend] = [await absentPlayer(), await absentPlayer()];
  await fill(to);
  const hasty = await world.connect(0, { id: to, socket: { autoPong: false } });
  await hasty.ok({ op: 'whisper', to: friend, text: 'mine' });
  const back = await world.connect(1, { id: to });
  await back.hears('mine');
  expect(back.texts('whisper')).toEqual([...numbered(ROOM), 'mine']);
  expect(back.all({ type: 'gap' })).toEqual([]);
});

test('the notice of a deleted whisper pushes out no other', async () => {
  const to = await absentPlayer();
  const ids = await fill(to);
  await admin.ok('DELETE', `/v1/players/${to}/messages/${ids.at(-1)}`);
  expect(await stored(to)).toEqual(numbered(ROOM - 1));
});

test('a player who stays connected and never confirms loses no whisper, and holds at most twice the room', async () => {
  const [deaf, friend] = [await world.connect(0, { socket: { autoPong: false } }), await absentPlayer()];
  await fill(deaf.id);
  expect((await whisper(deaf.id, 'more')).status).toBe(409);
  const own = numbered(ROOM).map((text) => `own ${text}`);
  for (const text of own) {
    await deaf.ok({ op: 'whisper', to: deaf.id, text });
    await deaf.hears(text);
  }
  expect(await deaf.code({ op: 'whisper', to: friend, text: 'more' })).toBe('full');
  expect(await append(deaf.id, 'stranger', 'more', 'mailbox')).toBe('full');
  expect(await stored(deaf.id)).toEqual([...numbered(ROOM), ...own]);
});

test('what cannot be refused stops at three times the room', async () => {
  const to = await absentPlayer();
  await Promise.all(numbered(4 * ROOM).map((text) => append(to, to, text)));
  expect(await stored(to)).toEqual(numbered(4 * ROOM).slice(ROOM));
});
