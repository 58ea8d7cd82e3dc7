import { encodeMessage, SYSTEM, speakerOf } from '@earshot/protocol';
import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { numbered } from '../support/numbers.ts';
import { until } from '../support/until.ts';
import { type Json, type TestPlayer, useWorld } from '../support/world.ts';

// These hold what an op makes Redis do and keep, by counting entries, commands and keys rather than time.
const world = useWorld({}, 1);
const LARGE = { text: '😀'.repeat(500), data: 'x'.repeat(2000) };

async function absentPlayer(...contacts: string[]): Promise<string> {
  const player = await world.connect(0);
  for (const to of contacts) await player.ok({ op: 'whisper', to, text: 'hello' });
  await player.leave();
  await until(async () => !(await world.store.players.describe([player.id]))[0]!.online);
  return player.id;
}

/** Returns how many whispers were taken before the first refusal, and its code. */
async function whisperUntilRefused(sender: TestPlayer, to: () => string, speech: object = { text: 'gold' }) {
  for (let sent = 0; ; sent++) {
    const { code } = await sender.ask({ op: 'whisper', to: to(), ...speech });
    if (code) return [sent, code];
  }
}

/** The commands, those of scripts included, that name `key` while `work` runs. */
async function commandsOn(key: string, work: () => Promise<unknown>): Promise<string[][]> {
  const watcher = new Redis(world.redis.url);
  const monitor = await watcher.monitor();
  const seen: string[][] = [];
  monitor.on('monitor', (_time, args: string[]) => seen.push(args));
  await work();
  await watcher.echo('done');
  await until(() => seen.some(([, text]) => text === 'done'));
  for (const redis of [monitor, watcher]) redis.disconnect();
  return seen.filter((args) => args[1] === key);
}

/** The most entries that these commands can have read; endless for a range without a count. */
function entriesAskedFor(commands: string[][]): number {
  const ranges = commands.filter(([name]) => /^x(rev)?range$/i.test(name!));
  return ranges.reduce((sum, args) => sum + Number(args[5] ?? Infinity), 0);
}

async function guildWith(authors: string[], speech: { text: string; data?: string }) {
  const [channel, reader] = [world.unique('guild:g'), await world.connect(0)];
  const { logs, keys, ids, channels } = world.store;
  await world.store.rosters.add(channel, 'absent', 'grant');
  const log = keys.channel(channel);
  const { head } = await logs.position(log);
  const sent = authors.map((author) => ({ id: ids.next(), author }));
  await Promise.all(
    sent.map(({ id, author }) => {
      const speaker = speakerOf(author, author);
      const event = encodeMessage({ id, channel, speaker, text: speech.text, data: JSON.stringify(speech.data) }).json;
      return logs.append(log, channels.typeOf(channel), { event, author, result: { id } });
    }),
  );
  await world.store.rosters.add(channel, reader.id, 'grant');
  await until(() => reader.all({ type: 'joined' }).length > 0);
  return { channel, reader, log, head, sent };
}

test('strangers crowd out neither the system, nor game servers, nor contacts, nor the next stranger', async () => {
  const friend = await world.connect(0);
  const to = await absentPlayer(friend.id);
  expect(await whisperUntilRefused(await world.connect(0), () => to)).toEqual([100, 'full']);
  expect(await whisperUntilRefused(await world.connect(0), () => to)).toEqual([80, 'full']);
  const strangers: string[] = [];
  for (let sent = 1; sent > 0; ) {
    const stranger = await world.connect(0);
    [sent] = await whisperUntilRefused(stranger, () => to);
    strangers.push(stranger.id);
  }
  expect(strangers.length).toBeGreaterThan(20);

  expect(await whisperUntilRefused(friend, () => to)).toEqual([500, 'full']);
  await (await world.connect(0, { claims: { role: 'server' } })).ok({ op: 'whisper', to, text: 'a reward' });
  const event = encodeMessage({ id: 'news', channel: 'whisper', speaker: SYSTEM, text: 'news', to }).json;
  await world.store.whispers.post({ id: 'news', to, eventWith: () => event }, world.store.channels.types.whisper);

  const late = await world.connect(0);
  expect(await late.code({ op: 'whisper', to, text: 'hello' })).toBe('full');
  await world.store.players.block(to, strangers[0]!, 10);
  await late.ok({ op: 'whisper', to, text: 'hello' });
}, 60_000);

test('a refusal by a full mailbox reads none of what is unread again', async () => {
  const [sender, to] = [await world.connect(0), await absentPlayer()];
  await whisperUntilRefused(sender, () => to);
  const { key } = world.store.keys.player(to);
  const { head } = await world.store.logs.position({ key, channel: 'whisper' });
  const commands = await commandsOn(`${key}:log`, () => sender.code({ op: 'whisper', to, text: 'more' }));
  const earlier = commands.filter((args) => args[2] !== `(${head}`);
  expect(entriesAskedFor(earlier)).toBe(1);
});

test('a mailbox that two strangers filled in format 1 has room for the system, and a block frees it', async () => {
  const [stranger, to] = [await world.connect(0), await absentPlayer()];
  const { logs, keys, whispers, channels, players } = world.store;
  const entryBy = (author: string) => {
    const speaker = author ? speakerOf(author, author) : SYSTEM;
    return {
      event: encodeMessage({ id: 'm', channel: 'whisper', speaker, text: 'hi', to }).json,
      author,
      result: { id: 'm' },
    };
  };
  // An append without a check keeps no counts, and writes the same fields as format 1 did.
  await Promise.all(
    numbered(1000).map((_, i) => logs.append(keys.player(to), channels.types.whisper, entryBy(`pest${i % 2}`))),
  );
  expect(await world.redis.call('exists', `${keys.player(to).key}:unread`)).toBe(0);
  await whispers.post({ id: 'm', to, eventWith: () => entryBy('').event }, channels.types.whisper);
  await players.block(to, 'pest0', 10);
  expect(await stranger.code({ op: 'whisper', to, text: 'hello' })).toBe('full');
  await players.block(to, 'pest1', 10);
  await stranger.ok({ op: 'whisper', to, text: 'hello' });
});

test('a page of a replay reads about as many entries as it returns', async () => {
  const { channel, log, head } = await guildWith(Array(200).fill('author'), LARGE);
  const { logs, channels } = world.store;
  let returned = 0;
  const commands = await commandsOn(`${log.key}:log`, async () => {
    returned = String((await logs.read(log, channels.typeOf(channel), head)).lines).split('\n').length;
  });
  expect([returned, entriesAskedFor(commands)]).toEqual([8, 8]);
});

test('history reads a bounded part of a blocked author’s messages, and paging still finds all the rest', async () => {
  const authors = numbered(200).map((_, i) => (i % 67 === 0 || i > 196 ? 'friend' : 'pest'));
  const { channel, reader, log, sent } = await guildWith(authors, LARGE);
  await reader.ok({ op: 'block', player: 'pest' });
  const found: string[] = [];
  let before: string | null | undefined;
  while (before !== null) {
    const commands = await commandsOn(`${log.key}:log`, async () => {
      const { messages, next } = await reader.ok({ op: 'history', channel, before, limit: 100 });
      found.unshift(...messages.map(({ id }: Json) => id));
      before = next;
    });
    expect(entriesAskedFor(commands)).toBeLessThanOrEqual(12);
  }
  expect(found).toEqual(sent.filter(({ author }) => author === 'friend').map(({ id }) => id));
});

test('a blocker is told apart from an author whose id or data imitates another', async () => {
  const [channel, reader] = [world.unique('room:r'), await world.connect(0)];
  const [pest, friend] = [await world.connect(0, { id: 'a,"name":"b",' }), await world.connect(0)];
  for (const player of [reader, pest, friend]) await player.ok({ op: 'join', channel });
  await reader.ok({ op: 'block', player: pest.id });
  await pest.say(channel, 'gold', { data: { a: 1, from: friend.id, name: 'x' } });
  await friend.say(channel, 'hello', { data: { a: 1, from: pest.id, name: 'x' } });
  await reader.hears('hello');
  expect(reader.texts(channel)).toEqual(['hello']);
});

test('blocking and unblocking keep the list right without reading it again', async () => {
  const player = await world.connect(0);
  for (const other of ['m', 'c']) await player.ok({ op: 'block', player: other });
  expect((await player.ok({ op: 'blocks' })).players).toEqual(['c', 'm']);
  const commands = await commandsOn(`${world.store.keys.player(player.id).key}:people`, async () => {
    for (const other of ['z', 'a', 'a', 'f']) await player.ok({ op: 'block', player: other });
    for (const other of ['m', 'never']) await player.ok({ op: 'unblock', player: other });
  });
  expect(commands.filter(([name]) => name === 'ZRANGE')).toEqual([]);
  expect((await player.ok({ op: 'blocks' })).players).toEqual(['a', 'c', 'f', 'z']);
  await world.store.players.block(player.id, 'd', 10);
  await player.ok({ op: 'block', player: 'e' });
  expect((await player.ok({ op: 'blocks', after: 'c' })).players).toEqual(['d', 'e', 'f', 'z']);
});

test('a refused message leaves no key in Redis', async () => {
  const [player, to] = [await world.connect(0, { pos: [0, 0] }), await absentPlayer()];
  await whisperUntilRefused(player, () => to);
  const refusals = async (...ops: object[]) => {
    const codes: string[] = [];
    for (const op of ops) codes.push(await player.code({ text: 'hi', key: world.unique('refused'), ...op }));
    return codes;
  };
  const [toWorld, toRoom, nearby] = ['world', 'room:other', 'local'].map((channel) => ({ op: 'say', channel }));
  const whispers = [to, 'nobody'].map((id) => ({ op: 'whisper', to: id }));
  expect(await refusals(toRoom!, ...whispers)).toEqual(['forbidden', 'full', 'not_found']);
  await world.store.players.change(player.id, { 'mute:*': { until: null } });
  await until(async () => (await player.code({ ...nearby, text: 'hi' })) === 'muted');
  expect(await refusals(toWorld!, nearby!, whispers[0]!)).toEqual(['muted', 'muted', 'muted']);
  expect(await world.redis.call('keys', '*refused*')).toEqual([]);
});

test('a long key is stored short, and still stops a repeat on any channel', async () => {
  const player = await world.connect(0);
  const [key, other] = ['1', '2'].map((last) => '😀'.repeat(63) + last);
  const first = await player.say('world', 'once', { key });
  expect((await player.ok({ op: 'whisper', to: player.id, text: 'once', key })).id).toBe(first.id);
  expect((await player.say('world', 'twice', { key: other })).id).not.toBe(first.id);
  const names = await world.redis.call<string[]>('keys', `*:${player.id}[:}]*#*`);
  expect(names.map((name) => name.split(':').at(-1)!.length)).toEqual([23, 23, 23, 23]);
});

test('a long key that format 1 stored still stops a repeat', async () => {
  const [player, key] = [await world.connect(0), 'k'.repeat(100)];
  const { keys } = world.store;
  const receipt = `${keys.channel('world').key}:receipt:${player.id}:${key}`;
  await world.redis.call('mset', receipt, '=5-1 {"id":"old"}', `${keys.player(player.id).key}:key:${key}`, receipt);
  expect(await player.say('world', 'again', { key })).toMatchObject({ id: 'old', cursor: '5-1' });
});

test.each([
  ['large whispers to few', 4, LARGE],
  ['short whispers to many', 80, { text: 'hi' }],
])('%s make Redis hold no more than the sender’s budget, on any connection', async (_, recipients, speech) => {
  const burst = 300_000;
  const gateway = await world.addGateway({ limits: { whisperBytes: { burst, perSecond: 0.001 } } });
  const ids = await Promise.all(numbered(recipients).map(() => absentPlayer()));
  const sender = await world.connect(gateway);
  let turn = 0;
  const [, code] = await whisperUntilRefused(sender, () => ids[turn++ % recipients]!, speech);
  expect(code).toBe('rate_limited');
  let held = 0;
  for (const id of [...ids, sender.id])
    for (const suffix of ['log', 'unread', 'contacts'])
      held += await world.redis.call<number>(
        'memory',
        'usage',
        `${world.store.keys.player(id).key}:${suffix}`,
        'samples',
        '0',
      );
  expect(held).toBeGreaterThan(burst / 2);
  expect(held).toBeLessThan(1.25 * burst);
  const again = await world.connect(gateway, { id: sender.id });
  await until(async () => (await again.code({ op: 'whisper', to: 'nobody', text: 'hi' })) === 'rate_limited');
});
