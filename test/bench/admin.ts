// Latency of the admin's lists and look-ups on a full store: npm run build && npx tsx test/bench/admin.ts
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { encodeMessage, SYSTEM } from '@earshot/protocol';
import { inSlices, openStore, type Store } from '@earshot/store';
import { AuditLog } from '@earshot/store/moderation/audit-log';
import { Reports } from '@earshot/store/moderation/reports';
import { Sanctions } from '@earshot/store/moderation/sanctions';
import { pino } from 'pino';
import { Fleet } from '../faults/fleet.ts';
import { percentile, upTo } from '../support/numbers.ts';
import { startRedis } from '../support/redis.ts';
import { connectTown } from './admin-town.ts';
import { numberFlags } from './script.ts';

const { players, channels, online, requests } = numberFlags({
  players: 100_000,
  channels: 20_000,
  online: 3000,
  requests: 300,
});
/** Visits a range all over. */
const among = (count: number, i: number): number => (i * 7919) % count;

/** Each player is in a guild. One in ten is muted and reported, and each has an entry in the audit log. */
async function fill(store: Store): Promise<void> {
  const [sanctions, reports, audit] = [new Sanctions(store), new Reports(store), new AuditLog(store)];
  await inSlices(upTo(players), async (i) => {
    const player = `p${i}`;
    await store.presence.claim({ player, name: `Hero ${i}`, gateway: 'gone', issuedAt: 0, listed: true });
    await store.rosters.add(`guild:${i % channels}`, player, 'grant');
    await audit.record({ by: 'admin', action: 'kick', method: 'POST', route: '/', params: {}, player, details: {} });
    if (i % 10 !== 0) return;
    const at = Date.now();
    await sanctions.impose({
      player,
      kind: 'mute',
      channel: null,
      shadow: false,
      until: null,
      reason: 'spam',
      by: 'admin',
      at,
    });
    const message = { id: `m${i}`, channel: 'world', from: player, name: player, text: 'word '.repeat(9), at };
    const parties = { reporter: `p${i + 1}`, reporterName: 'Hero', player };
    const evidence = { channel: 'world', message, context: Array(10).fill(message) };
    await reports.file({ id: `r${i}`, at, status: 'open', reason: 'rude', resolution: null, ...parties, ...evidence });
  });
  await inSlices(upTo(1000), (i) => {
    const event = encodeMessage({ id: `w${i}`, channel: 'world', speaker: SYSTEM, text: 'word '.repeat(9) });
    return store.logs.append(store.keys.channel('world'), store.channels.types.world, { event, note: { id: '' } });
  });
}

const ROUTES: Record<string, (i: number) => string> = {
  'a player who is offline': (i) => `/players/p${among(players, i)}`,
  'a player who is online': (i) => `/players/bot-${among(online, i)}`,
  'players by name': (i) => `/players?search=hero+${1 + among(99, i)}`,
  'a channel': (i) => `/channels/guild:${among(channels, i)}`,
  channels: (i) => `/channels?after=guild:${among(channels, i)}`,
  members: (i) => `/channels/guild:${among(channels, i)}/members`,
  messages: () => '/channels/world/messages',
  sanctions: () => '/sanctions',
  reports: () => '/reports',
  'the audit log': () => '/audit',
  'the audit log of a player': (i) => `/audit?player=p${among(players, i)}`,
  gateways: () => '/gateways',
  'occupancy by line': () => '/occupancy',
  'occupancy by cell': () => '/occupancy/cells?scene=default',
  explain: (i) => `/explain?from=bot-${among(online, i)}&to=bot-${among(online, i + 1)}`,
};

async function time(port: number, key: string, path: string): Promise<number> {
  const began = performance.now();
  const request = get({ host: '127.0.0.1', port, path: `/v1${path}`, headers: { authorization: `Bearer ${key}` } });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  const body = Buffer.concat(await response.toArray());
  const ms = performance.now() - began;
  if (response.statusCode !== 200 || body.includes('"items":[]')) throw new Error(`${path} gave ${body}`);
  return ms;
}

const redis = await startRedis();
const fleet = await Fleet.create({ redis: { url: redis.url } });
try {
  const store = await openStore(fleet.settings, pino({ level: 'warn' }));
  await fill(store).finally(() => store.close());
  const [{ port }] = await Promise.all([fleet.addAdmin(), fleet.addGateways(2)]);
  const town = await connectTown(
    fleet.gateways.map(({ url }) => url),
    fleet.settings,
    online,
  );
  const rows: Record<string, object> = {};
  for (const [name, pathOf] of Object.entries(ROUTES)) {
    const times: number[] = [];
    for (let i = 0; i < requests; i++) times.push(await time(port, fleet.settings.adminKey!, pathOf(i)));
    const at = (share: number): number => Number(percentile(times, share).toFixed(1));
    rows[name] = { 'p50 ms': at(0.5), 'p99 ms': at(0.99), 'max ms': at(1) };
  }
  await town.close();
  console.table(rows);
  console.log(`SCAN and KEYS calls: ${(await redis.stat('cmdstat_scan')) + (await redis.stat('cmdstat_keys'))}`);
} finally {
  await fleet.stop();
  await redis.stop();
}
