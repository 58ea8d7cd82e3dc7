// Everyone paces across a border of cells and of areas; Redis counts the subscription commands that this causes.
// npx tsx test/bench/textbook-border.ts [--players 5000] [--seconds 30]
import { Fleet } from '../faults/fleet.ts';
import { startRedis } from '../support/redis.ts';
import { conclude, numberFlags } from './script.ts';
import { connectBots, TEXTBOOK_SCENE } from './textbook-swarm.ts';

const { players, seconds } = numberFlags({ players: 5000, seconds: 30 });
const redis = await startRedis();
const fleet = await Fleet.create({ redis: { url: redis.url }, scenes: { default: TEXTBOOK_SCENE } });
const commands = async (): Promise<number> =>
  (await redis.stat('cmdstat_ssubscribe')) + (await redis.stat('cmdstat_sunsubscribe'));
try {
  await fleet.addGateways(2);
  const swarm = await connectBots(fleet, { scenario: 'border', players, movesPerSecond: 1, sample: 200 });
  try {
    const signedIn = await commands();
    // The first move enters the scene, and the second is the first crossing.
    await swarm.run({ rate: 0, seconds: 2 });
    const crossedOnce = await commands();
    const { exact, sample, latencyMs } = await swarm.run({ rate: 100, seconds });
    const after = (await commands()) - crossedOnce;
    const subscriptionCommands = { toEnterAndCrossOnce: crossedOnce - signedIn, after };
    const report = { players, seconds, crossings: players * seconds, subscriptionCommands, sample, latencyMs };
    conclude(report, exact && sample.expected > 0 && after === 0);
  } finally {
    await swarm.close();
  }
} finally {
  await Promise.all([fleet.stop(), redis.stop()]);
}
