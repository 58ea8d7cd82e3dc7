// Times every route of the admin on a small store and a large one, and fails if a route is left out.
//   npm run build && npx tsx test/bench/admin.ts [--small 10000] [--large 100000]    (0 skips a size)
import { createAdmin } from '@earshot/client/admin';
import { openStore } from '@earshot/store';
import { Queues } from '@earshot/store/jobs/queues';
import { pino } from 'pino';
import { Fleet } from '../faults/fleet.ts';
import { startRedis } from '../support/redis.ts';
import { timeOldDeletions, timeRoutes } from './admin-routes.ts';
import { SeedData } from './admin-seed.ts';
import { Timer, type Timing } from './admin-timer.ts';
import { connectTown } from './admin-town.ts';
import { numberFlags } from './script.ts';

const REQUESTS = 100;
const MIN_PLAYERS = 10_000;
const sizes = Object.values(numberFlags({ small: 10_000, large: 100_000 })).filter(Boolean);
if (sizes.some((size) => size < MIN_PLAYERS)) throw new Error(`a size must be ${MIN_PLAYERS} or more`);

async function measure(players: number): Promise<Timing[]> {
  const logger = pino({ level: 'warn' });
  const redis = await startRedis();
  const fleet = await Fleet.create({
    redis: { url: redis.url },
    channels: { world: { history: Math.min(players, 1e5) } },
  });
  const store = await openStore(fleet.settings, logger);
  const queues = new Queues(store, logger);
  try {
    const seed = new SeedData(store, queues, players);
    await seed.fillPlayers();
    await seed.fillModeration();
    await seed.fillTables(fleet.settings.scenes.default!, REQUESTS);
    const [{ port }, gateways] = await Promise.all([fleet.addAdmin(), fleet.addGateways(2)]);
    const urls = gateways.map(({ url }) => url);
    const url = `http://127.0.0.1:${port}`;
    const timer = new Timer(createAdmin({ url, key: fleet.settings.adminKey! }), REQUESTS);
    await timeOldDeletions(timer);
    const town = await connectTown(urls, fleet.settings, seed.online);
    await timeRoutes(timer, seed).finally(() => town.close());

    const untimed = await timer.untimed(url);
    if (untimed.length > 0) throw new Error(`these routes were not timed: ${untimed.join(', ')}`);
    const scans = (await redis.stat('cmdstat_scan')) + (await redis.stat('cmdstat_keys'));
    const routes = new Set(timer.timings.map(({ operation }) => operation)).size;
    console.log(`${players} players: ${routes} routes, ${scans} SCAN or KEYS calls`);
    return timer.timings;
  } finally {
    queues.close();
    await store.close();
    await fleet.stop();
    await redis.stop();
  }
}

const rows: Record<string, Record<string, number>> = {};
for (const players of sizes) {
  for (const { operation, label, median, p95 } of await measure(players)) {
    const name = label ? `${operation}: ${label}` : operation;
    const figures = {
      [`${players}: median ms`]: Number(median.toFixed(1)),
      [`${players}: p95`]: Number(p95.toFixed(1)),
    };
    rows[name] = { ...rows[name], ...figures };
  }
}
console.table(rows);
