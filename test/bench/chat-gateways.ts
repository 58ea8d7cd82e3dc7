// One load spread over 1, 2, 4 and 8 gateways: npx tsx test/bench/chat-gateways.ts. Needs a build, Linux and two cores.
// All the gateways and their Redis share one core, so the figures are the cost of spreading, not its gain.
import { keepCoresAwake } from './chat/cores.ts';
import { startEarshot } from './chat/servers.ts';
import { trial, type Workload } from './chat/trial.ts';

const LOADS: Record<string, Workload> = {
  town: { scenario: 'town', players: 2000, hearers: 50, movesPerSecond: 1, rate: 500, search: false },
  world: { scenario: 'world', players: 2000, hearers: 50, movesPerSecond: 0, rate: 200, search: false },
};

keepCoresAwake();
const rows = [];
for (const [load, workload] of Object.entries(LOADS)) {
  for (const gateways of [1, 2, 4, 8]) {
    const { deliveriesPerSecond, serverCores, redisCores, p50Ms, p99Ms } = await trial(
      () => startEarshot(gateways),
      workload,
      1,
    );
    const microsPerDelivery = Number(((1e6 * serverCores) / deliveriesPerSecond).toPrecision(3));
    rows.push({
      load,
      gateways,
      microsPerDelivery,
      redisPercent: Math.round((100 * redisCores) / serverCores),
      p50Ms,
      p99Ms,
    });
  }
}
console.table(rows);
