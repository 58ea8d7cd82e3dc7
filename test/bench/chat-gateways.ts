// One load spread over 1, 2, 4 and 8 gateways: npx tsx test/bench/chat-gateways.ts. Needs a build, Linux and two cores.
// All the gateways and their Redis share one core, so the figures are the cost of spreading, not its gain.
import type { Swarm } from '../../packages/cli/src/commands/bench/swarm.ts';
import { sum, upTo } from '../support/numbers.ts';
import { keepCoresAwake, onServerCore } from './chat/cores.ts';
import { startEarshot } from './chat/servers.ts';
import { type Crowd, connect } from './chat/trial.ts';

const PLAYERS = 2000;
/** Every gateway has its own compiler to warm up. */
const WARM_UP_SECONDS = 20;
const SECONDS = 5;

interface Load {
  scenario: Crowd['scenario'];
  /** Messages a second, in all. */
  rate: number;
  instances: number;
  /** Whether the players of an instance all go to one gateway, as with `?shard=`. */
  sharded?: boolean;
  /** An idle gateway gathers less than a busy one. With no delay allowed, all write alike. */
  delivery?: { maxDelayMs: number };
}

const AT_ONCE = { maxDelayMs: 0 };
const LOADS: Record<string, Load> = {
  'town, default delay': { scenario: 'town', rate: 500, instances: 1 },
  'world, default delay': { scenario: 'world', rate: 200, instances: 1 },
  'instances, spread': { scenario: 'town', rate: 320, instances: 8, delivery: AT_ONCE },
  'instances, sharded': { scenario: 'town', rate: 320, instances: 8, delivery: AT_ONCE, sharded: true },
};

async function measure({ scenario, rate, instances, sharded, delivery }: Load, gateways: number): Promise<object> {
  const server = await onServerCore(() => startEarshot(gateways, { delivery }));
  try {
    const crowd = { scenario, players: PLAYERS / instances, hearers: 50, movesPerSecond: scenario === 'town' ? 1 : 0 };
    const swarms: Swarm[] = [];
    for (const instance of upTo(instances)) {
      const urls = sharded ? [server.urls[instance % gateways]!] : server.urls;
      swarms.push(await connect(crowd, urls, server.dialect(instance), instance + 1));
    }
    const offer = (seconds: number) =>
      Promise.all(swarms.map((swarm) => swarm.run({ rate: rate / instances, seconds })));
    await offer(WARM_UP_SECONDS);
    const before = await server.cpu();
    const reports = await offer(SECONDS);
    const after = await server.cpu();
    await Promise.all(swarms.map((swarm) => swarm.close()));
    const redis = after.redis - before.redis;
    const cpu = after.gateways - before.gateways + redis;
    const deliveries = SECONDS * sum(reports.map(({ deliveriesPerSecond }) => deliveriesPerSecond));
    return {
      microsPerDelivery: Number(((1e6 * cpu) / deliveries).toPrecision(3)),
      cores: Number((cpu / SECONDS).toFixed(2)),
      redisPercent: Math.round((100 * redis) / cpu),
      p50Ms: Math.max(...reports.map(({ latencyMs }) => latencyMs?.p50 ?? Infinity)),
      lost: sum(reports.map(({ sample }) => sample.lost)),
    };
  } finally {
    await server.stop();
  }
}

keepCoresAwake();
for (const [name, load] of Object.entries(LOADS)) {
  const rows: Record<number, object> = {};
  for (const gateways of [1, 2, 4, 8]) rows[gateways] = await measure(load, gateways);
  console.log(name);
  console.table(rows);
}
