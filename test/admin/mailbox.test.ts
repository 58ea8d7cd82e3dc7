import { encodeMessage, speakerOf } from '@earshot/protocol';
import { expect, test } from 'vitest';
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
  const event = encodeMessage({ id, channel: 'whisper', speaker: speakerOf(author, author), text, to });
  const entry = { event, author, check, note: { id } };
  const { outcome } = await world.store.logs.append(world.store.keys.player(to), keeping, entry);
  return typeof outcome === 'string' ? outcome : 'sent';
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

test('both limits hold among the entries of one batch', async () => {
  const to = await absentPlayer();
  const authors = ['a', 'b', 'c'].flatMap((author) => Array<string>(ROOM).fill(author));
  const outcomes = await Promise.all(authors.map((author) => append(to, author, author, 'mailbox')));
  const halfOf = (value: string): string[] => Array(ROOM / 2).fill(value);
  expect(outcomes).toEqual(['sent', 'full', 'sent', 'full', 'full', 'full'].flatMap(halfOf));
  expect(await stored(to)).toEqual(['a', 'b'].flatMap(halfOf));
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

test('a player who never confirms reading holds at most twice the room', async () => {
  const to = await absentPlayer();
  await Promise.all(numbered(3 * ROOM).map((text) => append(to, to, text)));
  expect(await stored(to)).toEqual(numbered(3 * ROOM).slice(ROOM));
});
