import { expect, test } from 'vitest';
import { useAdmin } from '../support/admin.ts';
import { type TestPlayer, useWorld } from '../support/world.ts';
import { keysHolding, runJob, useWorkers } from '../worker/support.ts';

const world = useWorld({ presets: { hi: 'Hello' }, channels: { clan: { join: 'open', historyFromJoin: true } } });
const admin = useAdmin(world);
useWorkers(world);
const texts = async (player: TestPlayer, channel: string, page = {}) =>
  (await player.ok({ op: 'history', channel, ...page })).messages.map(({ text }) => text);
const reported = async (player: TestPlayer, channel: string, id: string) =>
  (await admin.ok('GET', `/v1/reports/${(await player.ok({ op: 'report', channel, id })).report}`)).message;

async function pair(type = 'room') {
  const [a, b] = [await world.connect(0), await world.connect(1)];
  const channel = world.unique(`${type}:r`);
  for (const player of [a, b]) await player.ok({ op: 'join', channel });
  return { a, b, channel };
}

test('an edit reaches readers live and on resume, and every page of history shows it', async () => {
  const { a, b, channel } = await pair();
  const { id, cursor } = await a.say(channel, 'teh');
  const second = await a.say(channel, 'second');
  expect(await b.code({ op: 'edit', channel, id, text: 'mine' })).toBe('forbidden');
  await a.ok({ op: 'edit', channel, id, text: 'the' });
  await b.event({ type: 'edited', channel, id, text: 'the' });
  expect(await texts(b, channel)).toEqual(['the', 'second']);
  expect(await texts(b, channel, { before: second.cursor })).toEqual(['the']);
  const back = await world.connect(0, { id: b.id, resume: { [channel]: cursor } });
  await back.event({ type: 'edited', id, text: 'the' });
  const { items } = await admin.ok('GET', `/v1/channels/${channel}/messages?before=${second.cursor}`);
  expect(items).toMatchObject([{ text: 'teh', edits: [{ text: 'the' }] }]);
  for (const n of [2, 3, 4, 5]) await a.ok({ op: 'edit', channel, id, text: `${n}` });
  expect(await a.code({ op: 'edit', channel, id, text: '6' })).toBe('full');
});

test('a page of history still fits a frame when edits have made it longer', async () => {
  const { a, b, channel } = await pair();
  for (let n = 0; n < 10; n++) {
    const { id } = await a.say(channel, `${n}`);
    await a.ok({ op: 'edit', channel, id, text: `${n}${'😀'.repeat(499)}` });
  }
  const { messages, next } = await b.ok({ op: 'history', channel });
  const all = [...(await texts(b, channel, { before: next })), ...messages.map(({ text }) => text)];
  expect(all.map((text) => text[0]).join('')).toBe('0123456789');
  expect(b.largestFrame).toBeLessThanOrEqual(16_384);
});

test('a deleted message leaves history and replays without a gap, but can still be reported', async () => {
  const { a, b, channel } = await pair();
  const start = (await a.say(channel, 'start')).cursor;
  const { id } = await a.say(channel, 'nice');
  await a.ok({ op: 'edit', channel, id, text: 'nasty' });
  await a.ok({ op: 'delete', channel, id });
  await b.event({ type: 'deleted', channel, id });
  expect(await texts(b, channel)).toEqual(['start']);
  expect(await a.code({ op: 'edit', channel, id, text: 'again' })).toBe('not_found');
  const back = await world.connect(0, { id: b.id, resume: { [channel]: start } });
  await back.event({ type: 'deleted', id });
  expect(JSON.stringify(back.events)).not.toMatch(/nice|nasty|gap/);
  expect(await reported(back, channel, id)).toMatchObject({
    text: 'nice',
    edits: [{ text: 'nasty' }],
    deleted: 'author',
  });
});

test('a whisper is edited and deleted in both logs, and can be reported afterwards', async () => {
  const { a, b } = await pair();
  const { id } = await a.ok({ op: 'whisper', to: b.id, text: 'one' });
  await a.ok({ op: 'edit', channel: 'whisper', id, text: 'two' });
  for (const player of [a, b]) expect(await texts(player, 'whisper')).toEqual(['two']);
  expect(await b.code({ op: 'delete', channel: 'whisper', id })).toBe('forbidden');
  await a.ok({ op: 'delete', channel: 'whisper', id });
  await b.event({ type: 'deleted', channel: 'whisper', id });
  for (const player of [a, b]) expect(await texts(player, 'whisper')).toEqual([]);
  expect(await reported(b, 'whisper', id)).toMatchObject({ text: 'one', edits: [{ text: 'two' }] });
});

test('an edit passes the policy', async () => {
  const { a, b, channel } = await pair();
  const { id } = await a.say(channel, 'fine');
  const preset = await a.ok({ op: 'say', channel, preset: 'hi' });
  expect(await a.code({ op: 'edit', channel, id: preset.id, text: 'free text' })).toBe('forbidden');
  expect(await a.code({ op: 'edit', channel, id, text: 'x'.repeat(501) })).toBe('too_long');
  await admin.ok('PUT', `/v1/players/${a.id}/mute`, { shadow: true });
  const muted = await world.connect(0, { id: a.id });
  await muted.ok({ op: 'edit', channel, id, text: 'shadowed' });
  await b.say(channel, 'end');
  await b.hears('end');
  expect(b.all({ type: 'edited' })).toEqual([]);
  expect(await texts(b, channel)).toEqual(['fine', 'Hello', 'end']);
  expect(await texts(muted, channel)).toEqual(['shadowed', 'Hello', 'end']);
  // Readers who ask in the same moment share one read.
  const neighbour = await world.connect(0, { id: b.id });
  for (let round = 0; round < 20; round++) {
    const pages = await Promise.all([texts(muted, channel), texts(neighbour, channel)]);
    expect(pages.map(([first]) => first)).toEqual(['shadowed', 'fine']);
  }
});

test('after 15 minutes only a higher rank can delete a message', async () => {
  const { a, b, channel } = await pair();
  const cursor = `${Date.now() - 901_000}-1`;
  const line = JSON.stringify({ type: 'message', id: 'old', channel, from: a.id, name: 'a', text: 'x', at: 1, cursor });
  const stream = `${world.store.keys.channel(channel).key}:log`;
  await world.redis.call('xadd', stream, cursor, 'prev', '0-0', 'event', line, 'from', a.id);
  const remove = { op: 'delete', channel, id: 'old', cursor };
  for (const player of [a, b]) expect(await player.code(remove)).toBe('forbidden');
  await admin.ok('PUT', `/v1/channels/${channel}/members/${b.id}`, { role: 'moderator' });
  await b.ok(remove);
  expect((await admin.ok('GET', `/v1/channels/${channel}/messages`)).items).toMatchObject([{ deleted: 'moderator' }]);
});

test('a channel can hide what was said before a member joined, edits of it included', async () => {
  const { a, channel } = await pair('clan');
  const { id } = await a.say(channel, 'secret');
  const late = await world.connect(1);
  await late.ok({ op: 'join', channel });
  await a.ok({ op: 'edit', channel, id, text: 'secret too' });
  await a.say(channel, 'welcome');
  await late.hears('welcome');
  const back = await world.connect(0, { id: late.id, resume: { [channel]: '0-0' } });
  await back.hears('welcome');
  expect(await back.ok({ op: 'history', channel })).toMatchObject({ messages: [{ text: 'welcome' }], next: null });
  expect(await back.code({ op: 'report', channel, id })).toBe('not_found');
  await back.ask({ op: 'conversations' });
  expect(JSON.stringify([late.events, back.events])).not.toContain('secret');
});

test('an export has edited and deleted text, and an erasure removes it', async () => {
  const { a, b, channel } = await pair();
  const sent = [
    { channel, id: (await a.say(channel, 'quince-1')).id },
    { channel: 'whisper', id: (await a.ok({ op: 'whisper', to: b.id, text: 'quince-2' })).id },
  ];
  for (const [n, message] of sent.entries()) await a.ok({ op: 'edit', ...message, text: `quince-${n + 3}` });
  await a.ok({ op: 'delete', ...sent[1] });
  await admin.ok('PUT', `/v1/channels/${channel}/members/${b.id}`, { role: 'owner' });
  await b.ok({ op: 'muteMember', channel, player: a.id, seconds: 60 });
  const job = await runJob(admin, '/v1/exports', { player: a.id });
  const file = JSON.stringify(await admin.ok('GET', `/v1/exports/${job.id}`));
  for (const text of ['quince-1', 'quince-2', 'quince-3', 'quince-4', 'mutedUntil']) expect(file).toContain(text);
  const ofChannel = await runJob(admin, '/v1/exports', { channel });
  expect(await admin.ok('GET', `/v1/exports/${ofChannel.id}`)).toMatch(/quince-1.*\n.*quince-3/);
  await runJob(admin, '/v1/erasures', { player: a.id });
  expect(await keysHolding(world.store, 'quince')).toEqual([]);
  expect(await world.store.rosters.roles.restrictionsOf(channel, a.id)).toEqual({});
});

test('typing reaches only those who would read the message, and tells the typist nothing', async () => {
  const { a, b, channel } = await pair();
  const blocker = await world.connect(1);
  const child = await world.connect(1, { claims: { rules: { receive: 'presets' } } });
  const closed = await world.connect(1, { claims: { rules: { contact: 'nobody' } } });
  await blocker.ok({ op: 'block', player: a.id });
  for (const player of [blocker, child]) await player.ok({ op: 'join', channel });
  for (const { id } of [blocker, child, closed, b]) await a.ok({ op: 'typing', to: id });
  await a.ok({ op: 'typing', channel });
  await b.event({ type: 'typing', channel: 'whisper', player: a.id });
  await b.event({ type: 'typing', channel, player: a.id });
  expect(await a.code({ op: 'typing', channel })).toBe('rate_limited');
  await b.ok({ op: 'typing', to: 'never-seen' });
  expect(await closed.code({ op: 'typing', channel })).toBe('forbidden');
  for (const player of [a, blocker, child, closed]) {
    await player.ok({ op: 'ping' });
    expect(player.all({ type: 'typing' })).toEqual([]);
  }
});

test('typing is refused under a mute or in a read-only channel, and reaches nobody in a large one', async () => {
  const { a, b, channel } = await pair();
  await admin.ok('PUT', `/v1/channels/${channel}/members/${b.id}`, { role: 'owner' });
  await b.ok({ op: 'muteMember', channel, player: a.id, seconds: 60 });
  expect(await a.code({ op: 'typing', channel })).toBe('muted');
  await admin.ok('PATCH', `/v1/channels/${channel}/members`, { add: Array.from({ length: 99 }, (_, n) => `m${n}`) });
  await b.ok({ op: 'typing', channel });
  await b.say(channel, 'end');
  await a.hears('end');
  expect(a.all({ type: 'typing' })).toEqual([]);
  await admin.ok('POST', '/v1/channels', { id: 'room:news', readOnly: true });
  await a.ok({ op: 'join', channel: 'room:news' });
  expect(await a.code({ op: 'typing', channel: 'room:news' })).toBe('forbidden');
});

test('a former member can report a message that was deleted after they left', async () => {
  const { a, b, channel } = await pair();
  const { id } = await a.say(channel, 'rude');
  await b.ok({ op: 'leave', channel });
  await world.redis.call('del', `${world.store.keys.channel(channel).key}:evidence:log`);
  const later = await a.say(channel, 'never seen');
  for (const sent of [id, later.id]) await a.ok({ op: 'delete', channel, id: sent });
  expect(await reported(b, channel, id)).toMatchObject({ text: 'rude', deleted: 'author' });
  expect(await b.code({ op: 'report', channel, id: later.id })).toBe('not_found');
});

test('when the admin deletes a message, its edits go too', async () => {
  const { a, channel } = await pair();
  const { id } = await a.say(channel, 'medlar-1');
  await a.ok({ op: 'edit', channel, id, text: 'medlar-2' });
  await admin.ok('DELETE', `/v1/channels/${channel}/messages/${id}`);
  expect(await keysHolding(world.store, 'medlar')).toEqual([]);
});

test('an erased owner’s room passes to a member', async () => {
  const { a, b } = await pair();
  const { channel } = await a.ok({ op: 'createRoom', name: 'den', password: 'x' });
  await b.ok({ op: 'join', channel, password: 'x' });
  await runJob(admin, '/v1/erasures', { player: a.id });
  await b.event({ type: 'member', channel, change: 'role', player: b.id, role: 'owner' });
  expect((await b.ok({ op: 'members', channel })).members).toMatchObject([{ player: b.id, role: 'owner' }]);
});

test('a whisper is found by its id behind many others, and so is one sent after that search', async () => {
  const [a, b] = [await world.connect(0), await world.connect(1)];
  await b.ok({ op: 'whisper', to: a.id, text: 'hello' });
  const sent = await Promise.all(
    Array.from({ length: 120 }, (_, n) => a.ok({ op: 'whisper', to: b.id, text: `${n}` })),
  );
  const edit = async ({ id }: { id: string }) => {
    await a.ok({ op: 'edit', channel: 'whisper', id, text: 'changed' });
    await b.event({ type: 'edited', id, text: 'changed' });
  };
  await edit(sent.at(-1)!);
  await edit(await a.ok({ op: 'whisper', to: b.id, text: 'later' }));
  await edit(sent[0]!);
  expect(await texts(b, 'whisper', { limit: 3 })).toEqual(['118', 'changed', 'changed']);
});
