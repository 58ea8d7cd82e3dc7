import { expect, test } from 'vitest';
import { useAdmin } from '../support/admin.ts';
import { until } from '../support/until.ts';
import { useWorld } from '../support/world.ts';
import { keysHolding, useWorkers } from './support.ts';

const world = useWorld();
const admin = useAdmin(world);
useWorkers(world, 3);

const announce = (fields: object) => admin.ok('POST', '/v1/announcements', { channel: 'world', ...fields });
const inMs = (ms: number) => new Date(Date.now() + ms).toISOString();
const noneLeft = () => until(async () => (await admin.all('/v1/announcements')).length === 0);

test('each announcement is made once and not early, though three workers run', async () => {
  const player = await world.connect(1);
  const at = inMs(700);
  const texts = Array.from({ length: 30 }, (_, i) => `notice ${i}`);
  await Promise.all(texts.map((text) => announce({ text, at, data: { loud: true } })));
  await noneLeft();
  await player.say('world', 'end');
  await player.hears('end');
  expect(player.texts('world').slice(0, -1).sort()).toEqual(texts.sort());
  expect(await player.hears('notice 0')).toMatchObject({ from: null, data: { loud: true } });
  expect((await player.hears('notice 0')).at).toBeGreaterThanOrEqual(Date.parse(at));
});

test('a cron announcement is made at most once a tick, until it is deleted', async () => {
  const player = await world.connect(0);
  const { id, createdAt } = await announce({ text: 'tick', cron: '* * * * * *' });
  await until(() => player.texts('world').length >= 3);
  expect(await admin.all('/v1/announcements')).toMatchObject([{ id, cron: '* * * * * *', timeZone: 'UTC' }]);
  player.all({ text: 'tick' }).forEach(({ at }, earlier) => {
    expect(at).toBeGreaterThanOrEqual(1000 * (Math.floor(createdAt / 1000) + 1 + earlier));
  });
  await admin.ok('DELETE', `/v1/announcements/${id}`);
  const queued = async () =>
    (await keysHolding(world.store, id)).filter((key) => /announcements\}(?!.*events)/.test(key));
  await until(async () => (await queued()).length === 0);
  expect((await admin.ask('DELETE', `/v1/announcements/${id}`)).status).toBe(404);
});

test('cron is read in its time zone', async () => {
  const { id, nextAt } = await announce({ text: 'morning', cron: '0 9 1 1 *', timeZone: 'Asia/Kolkata' });
  expect(new Date(nextAt).toISOString()).toMatch(/-01-01T03:30:00.000Z$/);
  const key = 'earshot:{jobs:announcements}:queue:repeat';
  expect(Number(await world.redis.call('zscore', key, id))).toBe(nextAt);
  await admin.ok('DELETE', `/v1/announcements/${id}`);
});

test.each([
  ['0 20 * * THU', /^Thu.* 20:00:00/],
  ['0 20 ? * 6', /^Sat.* 20:00:00/],
  ['0 0 20 ? * SAT#2', /^Sat, (0[89]|1[0-4]).* 20:00:00/],
  ['0 0 20 1 * ?', /, 01 .* 20:00:00/],
  ['0 */24 * * *', / 00:00:00/],
  ['@weekly', /^Sun.* 00:00:00/],
])('cron %s is next due at %s', async (cron, time) => {
  const { id, nextAt } = await announce({ text: 'later', cron });
  await admin.ok('DELETE', `/v1/announcements/${id}`);
  expect(new Date(nextAt).toUTCString()).toMatch(time);
});

test('an announcement to a cell reaches those standing in it', async () => {
  const player = await world.connect(0, { pos: [10, 10] });
  await announce({ channel: player.place.channel, text: 'mind the gap', at: inMs(0) });
  await player.hears('mind the gap');
  await noneLeft();
  expect(player.texts('local')).toEqual(['mind the gap']);
});

test('one whose channel has gone is skipped', async () => {
  await admin.ok('POST', '/v1/channels', { id: 'room:brief' });
  await announce({ channel: 'room:brief', text: 'too late', at: inMs(1500) });
  await admin.ok('DELETE', '/v1/channels/room:brief');
  await noneLeft();
  expect(await keysHolding(world.store, 'too late')).toEqual([]);
});

test.each([
  [{}, 'either at or cron'],
  [{ at: '2099-01-01T00:00:00Z', cron: '* * * * *' }, 'either at or cron'],
  [{ at: '2099-01-01T00:00:00' }, 'with Z or an offset'],
  [{ at: '2099-02-30T00:00:00Z' }, 'must be an ISO time'],
  [{ at: '2001-01-01T00:00+02:00' }, 'in the past'],
  [{ at: '9999-01-01T00:00:00Z' }, 'ten years'],
  [{ cron: '0 9' }, 'five fields'],
  [{ cron: '0 0 20 * * ? 2030' }, 'no year'],
  [{ cron: 'H 20 * * *' }, 'at random'],
  [{ cron: '0 H(18-20) * * THU' }, 'at random'],
  [{ cron: '0,H/15 * * * *' }, 'at random'],
  [{ cron: '0 20 * * ? *' }, 'start with seconds'],
  [{ cron: '0 20 ? * SAT *' }, 'start with seconds'],
  [{ cron: '? 20 * * *' }, 'only for a day'],
  [{ cron: '0 0 20 ? * 6' }, 'the day’s name'],
  [{ cron: '*/90 * * * *' }, 'cannot be longer'],
  [{ cron: '0 */48 * * *' }, 'cannot be longer'],
  [{ cron: '@reboot' }, 'cannot be used'],
  [{ cron: '61 * * * *' }, 'cannot be used'],
  [{ cron: '0 0 31 2,4 *' }, 'cannot be used'],
  [{ cron: '0 9 * * *', timeZone: 'Mars/Olympus' }, 'IANA name'],
  [{ cron: '0 9 * * *', text: ' ' }, 'blank'],
  [{ cron: '0 9 * * *', channel: 'room:nowhere' }, 'no channel'],
])('%j is refused', async (fields, message) => {
  const { body } = await admin.ask('POST', '/v1/announcements', { channel: 'world', text: 'x', ...fields });
  expect(body.message).toContain(message);
  expect(await admin.all('/v1/announcements')).toEqual([]);
});

test('a listed announcement’s next time moves on once it has passed', async () => {
  const { id, nextAt } = await announce({ text: 'tick', cron: '* * * * * *' });
  const listed = async () => (await admin.all('/v1/announcements')).find((other) => other.id === id).nextAt;
  await expect.poll(listed, { timeout: 5000 }).toBeGreaterThan(nextAt);
  await admin.ok('DELETE', `/v1/announcements/${id}`);
});
