import { CloseCode, type Player } from '@earshot/client';
import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../support/redis.ts';
import { TestPlayer } from '../support/test-player.ts';
import { Fleet } from './fleet.ts';

const ROOM = 'room:x';

async function setUp() {
  const redis = await startRedis();
  const fleet = await Fleet.create({ redis: { url: redis.url }, channels: { room: { presence: true } } });
  onTestFinished(() => fleet.stop().finally(() => redis.stop()));
  const [doomed, survivor] = await fleet.addGateways(2);
  const member = async (id: string, ...urls: string[]) => {
    const player = fleet.player(id, { url: urls, silenceMs: 600_000 });
    await player.join(ROOM);
    return player;
  };
  const watcher = await member('watcher', survivor!.url);
  const news: string[] = [];
  watcher.on('member', ({ player, change }) => news.push(`${player} ${change}`));
  const online = async () => (await watcher.members(ROOM)).members.filter((m) => m.online).map((m) => m.player);
  return { redis, fleet, doomed: doomed!, survivor: survivor!, member, watcher, news, online };
}

function heardBy(player: Player) {
  const texts: string[] = [];
  player.on('message', ({ text }) => texts.push(text));
  player.on('gap', () => texts.push('gap'));
  return texts;
}

test('after a kill, one player is back elsewhere before the lease ends, and the others go offline', async () => {
  const { redis, doomed, survivor, member, watcher, news, online } = await setUp();
  const mover = await member('mover', doomed.url, survivor.url);
  await member('ghost', doomed.url);
  await Promise.all([mover.enter('default', [70, 70]), watcher.enter('default', [70, 70])]);
  const texts = heardBy(mover);
  await doomed.stop();
  await watcher.say(ROOM, 'missed');
  await expect.poll(() => texts).toEqual(['missed']);
  await mover.locate();
  await watcher.say('local', 'back in place');
  expect(await online()).toEqual(['ghost', 'mover', 'watcher']);

  await expect.poll(() => news, { timeout: 30_000 }).toContain('ghost offline');
  expect(await online()).toEqual(['mover', 'watcher']);
  expect(news).not.toContain('mover offline');
  expect(texts).toEqual(['missed', 'back in place']);
  await expect.poll(() => redis.call('keys', 'earshot:{gateway:*')).toHaveLength(1);
});

test('a gateway that was frozen past its lease takes its players up again', async () => {
  const { doomed, member, watcher, news, online } = await setUp();
  const texts = heardBy(await member('sleeper', doomed.url));
  doomed.pause();
  await expect.poll(() => news, { timeout: 30_000 }).toContain('sleeper offline');
  expect(await watcher.whisper('sleeper', 'wake up')).toMatchObject({ online: false });
  doomed.resume();
  await expect.poll(online).toEqual(['sleeper', 'watcher']);
  await expect.poll(() => [news.at(-1), texts]).toEqual(['sleeper online', ['wake up']]);
});

test('on SIGTERM a gateway turns unready, spreads its 1012 closes, and exits though a peer is stuck', async () => {
  const { fleet, doomed, survivor } = await setUp();
  const stuck = new TestPlayer('stuck', doomed.port);
  await stuck.opened;
  stuck.socket.pause();
  onTestFinished(() => stuck.socket.terminate());
  const players = Array.from({ length: 200 }, (_, i) => fleet.player(`p${i}`, { url: [doomed.url, survivor.url] }));
  await Promise.all(players.map(({ ready }) => ready));
  const closes: { code: number | undefined; at: number }[] = [];
  for (const player of players)
    player.on('status', (_, why) => why && closes.push({ code: why.closeCode, at: Date.now() }));

  const signalledAt = Date.now();
  const exited = doomed.stop('SIGTERM');
  await expect.poll(() => doomed.status('/readyz')).toBe(503);
  expect(await exited).toBe(0);
  await expect.poll(() => closes.map(({ code }) => code)).toEqual(players.map(() => CloseCode.restarting));
  expect(closes.at(-1)!.at - signalledAt).toBeGreaterThan(1500);
  await expect.poll(() => players.every(({ status }) => status === 'connected')).toBe(true);
});

test.each(['kill', 'pause'] as const)(
  'on SIGTERM a gateway exits in order although Redis has had a %s',
  async (fault) => {
    const { redis, doomed, member } = await setUp();
    await member('someone', doomed.url);
    await redis[fault]();
    expect(await doomed.stop('SIGTERM')).toBe(0);
  },
);

test('an eviction policy that could drop bans or logs stops the start', async () => {
  const redis = await startRedis({ config: ['maxmemory-policy allkeys-lru'] });
  const fleet = await Fleet.create({ redis: { url: redis.url } });
  onTestFinished(() => fleet.stop().finally(() => redis.stop()));
  await expect(fleet.addGateways(1)).rejects.toThrow(/exited with 1: error: .*allkeys-lru.*set it to noeviction/);
});
