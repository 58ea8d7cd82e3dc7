import { PlayerEraser } from '@earshot/store/jobs/player-eraser';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { seeded } from '../support/random.ts';
import { startCluster } from '../support/redis-groups.ts';
import { until } from '../support/until.ts';
import { World } from '../support/world.ts';

describe.each(['one Redis', 'a Cluster'])('on %s', (kind) => {
  let world: World;
  let cluster: Awaited<ReturnType<typeof startCluster>> | undefined;
  beforeAll(async () => {
    cluster = kind === 'a Cluster' ? await startCluster() : undefined;
    world = await new World(cluster && { redis: cluster.settings }).start(2);
  }, 60_000);
  afterAll(() => world.stop().finally(cluster?.stop));

  const keyOf = (player: string, suffix = '') => world.store.keys.player(player).key + suffix;
  const call = <Reply>(name: string, ...args: string[]) => world.store.redis.command<Reply>(name, ...args);

  test('whispers from this gateway and another arrive once each, in the order of the log', async () => {
    const random = seeded(7);
    const players = await Promise.all([0, 0, 0, 1, 1].map((gateway) => world.connect(gateway)));
    const counts = players.map(() => 0);
    const sent = Array.from({ length: 200 }, (_, i) => {
      const [from, to] = [Math.floor(5 * random()), Math.floor(5 * random())];
      for (const party of new Set([from, to])) counts[party]!++;
      return players[from]!.ok({ op: 'whisper', to: players[to]!.id, text: `${i}`, key: `${i}` });
    });
    await Promise.all(sent);
    const { logs, keys, channels } = world.store;
    for (const [i, player] of players.entries()) {
      const stored = await logs.before(keys.player(player.id), channels.types.whisper, undefined, 500);
      expect(stored).toHaveLength(counts[i]!);
      await expect.poll(() => player.all({ type: 'message' })).toEqual(stored.map(({ message }) => message).reverse());
      expect(player.all({ type: 'gap' })).toEqual([]);
    }
  });

  test('a repeat costs no token, and gets its first result when a new whisper would be refused', async () => {
    const gateway = await world.addGateway({ limits: { say: { burst: 2, perSecond: 0.001 } } });
    const [a, b] = [await world.connect(gateway), await world.connect(gateway)];
    const whisper = { op: 'whisper', to: b.id, text: 'once', key: 'k' };
    const { id } = await a.ok(whisper);
    for (let i = 0; i < 3; i++) expect(await a.ok(whisper)).toMatchObject({ id, online: true });
    await a.ok({ ...whisper, text: 'twice', key: 'other' });
    expect(await a.code({ ...whisper, key: 'third' })).toBe('rate_limited');
    expect(await a.ok(whisper)).toMatchObject({ id, online: true });
    await expect.poll(() => b.texts('whisper')).toEqual(['once', 'twice']);
  });

  test('a key that spoke on a channel whispers nothing, unless that message was never written', async () => {
    const [a, b] = [await world.connect(0), await world.connect(0)];
    const { id } = await a.ok({ op: 'say', channel: 'world', text: 'to all', key: 'used' });
    expect(await a.ok({ op: 'whisper', to: b.id, text: 'dropped', key: 'used' })).toMatchObject({ id, online: false });
    await world.store.idempotency.reserve(a.id, 'unused', world.store.keys.channel('world'));
    for (let i = 0; i < 2; i++) await a.ok({ op: 'whisper', to: b.id, text: 'sent', key: 'unused' });
    await a.ok({ op: 'whisper', to: b.id, text: 'end' });
    await expect.poll(() => b.texts('whisper')).toEqual(['sent', 'end']);
  });

  test('a player whose gateway has no lease is offline, to a repeat as well', async () => {
    const [a, b] = [await world.connect(0), await world.connect(1)];
    await call('HSET', keyOf(b.id), 'gateway', 'gone');
    const whisper = { op: 'whisper', to: b.id, text: 'hello', key: 'k' };
    const { id, online } = await a.ok(whisper);
    expect(online).toBe(false);
    expect(await a.ok(whisper)).toMatchObject({ id, online: false });
  });

  test('a mailbox follows a change of its retention with the next whisper', async () => {
    const b = await world.connect(0);
    const lifeAfter = async (retentionDays: number) => {
      const whisper = { id: 'm', to: b.id, eventWith: () => '{"type":"message","id":"m"}' };
      await world.store.whispers.post(whisper, { history: 10, retentionDays });
      return call<number>('TTL', keyOf(b.id, ':log'));
    };
    for (const days of [1, 1, 3, 0, 2]) {
      const late = (await lifeAfter(days)) - (days ? days * 86_400 : -1);
      expect(late).toBeGreaterThanOrEqual(days ? -2 : 0);
      expect(late).toBeLessThanOrEqual(days ? 61 : 0);
    }
  });

  test('a stream of whispers is confirmed by few pings, and the last one is confirmed too', async () => {
    const [a, b] = [await world.connect(0), await world.connect(0)];
    let pings = 0;
    b.socket.on('ping', () => pings++);
    for (let i = 0; i < 30; i++) {
      await a.ok({ op: 'whisper', to: b.id, text: `${i}` });
      await b.hears(`${i}`);
    }
    const { cursor } = b.all({ type: 'message' }).at(-1);
    await until(async () => (await world.store.players.load(b.id)).record.delivered === cursor);
    expect(pings).toBeGreaterThan(5);
    expect(pings).toBeLessThan(15);
  });

  test('contacts expire, also after the only one was erased', async () => {
    const [a, b, c] = [await world.connect(0), await world.connect(0), await world.connect(0)];
    for (const { id } of [b, c]) {
      await a.ok({ op: 'whisper', to: id, text: 'hello' });
      expect(Math.round((await call<number>('TTL', keyOf(a.id, ':contacts'))) / 86_400)).toBe(90);
      await new PlayerEraser(world.store).eraseTraces(id, async () => {});
      expect(await world.store.mailboxes.contactsOf(a.id)).toEqual([]);
    }
  });
});
