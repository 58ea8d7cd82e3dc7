import { encodeMessage, SYSTEM, speakerOf } from '@earshot/protocol';
import { Redis } from 'ioredis';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { useAdmin } from '../support/admin.ts';
import { until } from '../support/until.ts';
import { useWorld } from '../support/world.ts';

const LONG = { history: 100_000 };
const world = useWorld({ channels: { guild: LONG, whisper: LONG } }, 1);
const admin = useAdmin(world);
const logOf = (channel) => world.store.keys.channel(channel);
const remove = async (channel, id) => (await admin.ask('DELETE', `/v1/channels/${channel}/messages/${id}`)).status;

/** Appends `m<from>` and those after it, of which every other one is the system's. Returns their cursors. */
async function fill(log, retention, count, from = 0, player = 'ann') {
  const appends = Array.from({ length: count }, (_, i) => {
    const [id, author] = [`m${from + i}`, i % 2 === 0 ? player : undefined];
    const speaker = author ? speakerOf(author, author) : SYSTEM;
    const event = encodeMessage({ id, channel: log.channel, speaker, text: 'hello' }).json;
    return world.store.logs.append(log, retention, { event, author, result: { id } });
  });
  return (await Promise.all(appends)).map(({ cursor }) => cursor);
}

async function guild(settings = {}) {
  const id = world.unique('guild:g');
  await admin.ok('POST', '/v1/channels', { id, ...settings });
  return id;
}

/** The most entries that Redis can have read from a log meanwhile, inside scripts too: the sum of the reads' `COUNT`. */
async function entriesRead(log, work) {
  const client = new Redis(world.redis.url, { protocol: 2, lazyConnect: true });
  const monitor = await client.monitor();
  onTestFinished(() => monitor.disconnect());
  let [entries, isOver] = [0, false];
  monitor.on('monitor', (_time, [command, key, start, stop, , count]) => {
    if (key === 'the end') isOver = true;
    if (/^x(rev)?range$/i.test(command) && key === `${log.key}:log`)
      entries += Number(count ?? (start === stop ? 1 : Infinity));
  });
  await work();
  await world.redis.call('echo', 'the end');
  await until(() => isOver);
  return entries;
}

/** Far fewer than the long log holds. A read may ask for more entries than it gets. */
const FEW = 3000;
const long = { channel: '', cursors: [] };

beforeAll(async () => {
  long.channel = await guild();
  long.cursors = await fill(logOf(long.channel), world.store.channels.typeOf(long.channel), 99_000);
  // After 20 minutes, this has expired.
  await world.redis.call('del', `${logOf(long.channel).key}:ids`);
});

test.each([
  ['a player’s oldest message', 'm0', 204],
  ['the system’s oldest message', 'm1', 204],
  ['one from the middle', 'm50000', 204],
  ['one that it has deleted already', 'm50000', 404],
  ['one that never was', 'nothing', 404],
])('the admin reads little of a long log to delete %s', async (_, id, status) => {
  const read = await entriesRead(logOf(long.channel), async () => expect(await remove(long.channel, id)).toBe(status));
  expect(read).toBeGreaterThan(0);
  expect(read).toBeLessThan(FEW);
});

test('a channel’s moderator reads little of a long log to delete an old message', async () => {
  const { channel, cursors } = long;
  await admin.ok('PUT', `/v1/channels/${channel}/members/mod`, { role: 'moderator' });
  const moderator = await world.connect(0, { id: 'mod' });
  const op = { op: 'delete', channel, id: 'm10', cursor: cursors[10] };
  expect(await entriesRead(logOf(channel), () => moderator.ok(op))).toBeLessThan(FEW);
  expect(await remove(channel, 'm10')).toBe(404);
});

test('the admin reads little of a long mailbox to delete an old whisper', async () => {
  const { id, socket } = await world.connect(0);
  socket.terminate();
  await until(async () => !(await admin.ok('GET', `/v1/players/${id}`)).online);
  const log = world.store.keys.player(id);
  await fill(log, world.store.channels.types.whisper, 10_000);
  expect(await entriesRead(log, () => admin.ok('DELETE', `/v1/players/${id}/messages/m1`))).toBeLessThan(FEW);
  expect(await world.redis.call('pttl', `${log.key}:index`)).toBeGreaterThan(0);
});

test('messages that were written while a log had no index are found too', async () => {
  const channel = await guild();
  const [log, type] = [logOf(channel), world.store.channels.typeOf(channel)];
  await fill(log, type, 2000);
  await world.redis.call('del', `${log.key}:index`);
  expect(await remove(channel, 'm1999')).toBe(204);
  await fill(log, { ...type, history: 1000 }, 900, 2000);
  await fill(log, type, 1, 2900);
  for (const id of ['m2899', 'm2000', 'm1950', 'm2900']) expect(await remove(channel, id), id).toBe(204);
  expect(await remove(channel, 'm5')).toBe(404);
});

test('an index is trimmed with its log and deleted with its channel, and a short log has none', async () => {
  const [channel, short] = [await guild({ history: 2000 }), await guild({ history: 1000 })];
  const type = world.store.channels.typeOf(channel);
  await fill(logOf(channel), { ...type, history: 2000 }, 10_000);
  await fill(logOf(short), { ...type, history: 1000 }, 1000);
  expect(await remove(short, 'm0')).toBe(204);
  const size = (id) => world.redis.call('zcard', `${logOf(id).key}:index`);
  expect(await size(short)).toBe(0);
  expect(await size(channel)).toBeGreaterThan(2000);
  expect(await size(channel)).toBeLessThan(3000);
  await admin.ok('DELETE', `/v1/channels/${channel}`);
  expect(await size(channel)).toBe(0);
});

test('support reads little of a long log that it has searched before, and misses nothing', async () => {
  const retention = { history: 20_000 };
  const channel = await guild(retention);
  const log = logOf(channel);
  const type = { ...world.store.channels.typeOf(channel), ...retention };
  const written = async (player) =>
    (await admin.all(`/v1/players/${player}/messages?channel=${channel}`)).map(({ id }) => id).sort();
  // The first block ends with m127, and the second starts with m128.
  await fill(log, type, 127, 0);
  for (const at of [127, 128]) await fill(log, type, 1, at, 'bob');
  await fill(log, type, 10_000, 129);
  await fill(log, type, 1, 20_000, 'bob');
  expect(await written('bob')).toEqual(['m127', 'm128', 'm20000']);

  await fill(log, type, 300, 30_000);
  await fill(log, type, 1, 40_000, 'bob');
  const again = async () => expect(await written('bob')).toEqual(['m127', 'm128', 'm20000', 'm40000']);
  expect(await entriesRead(log, again)).toBeLessThan(FEW);
  expect(await entriesRead(log, async () => expect(await written('cat')).toEqual([]))).toBeLessThan(FEW);

  await fill(log, type, 15_000, 50_000);
  expect(await written('bob')).toEqual(['m20000', 'm40000']);
  expect(await world.redis.call('xlen', `${log.key}:authors`)).toBeLessThanOrEqual(Math.ceil(20_000 / 128));
  await admin.ok('DELETE', `/v1/channels/${channel}`);
  expect(await world.redis.call('exists', `${log.key}:authors`)).toBe(0);
});
