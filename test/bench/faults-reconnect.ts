// Kills a gateway under its players, and times their return to another.
// npx tsx test/bench/faults-reconnect.ts [--players 5000] [--missed 50]
// A player is back when it is signed in, stands where it stood, and has all that was said on `world` meanwhile.
import type { Player } from '@earshot/client';
import { Fleet } from '../faults/fleet.ts';
import { median } from '../support/numbers.ts';
import { seededByName } from '../support/random.ts';
import { startRedis } from '../support/redis.ts';
import { until } from '../support/until.ts';
import { conclude, numberFlags } from './script.ts';

const GOAL_MS = 5000;
const SIDE = 2000;
const options = numberFlags({ players: 5000, missed: 50 });

const redis = await startRedis({ persistent: true });
const fleet = await Fleet.create({ redis: { url: redis.url } });
try {
  const [doomed, survivor] = await fleet.addGateways(2);
  const speakers = Array.from({ length: options.missed }, (_, i) => fleet.player(`s${i}`, { url: survivor!.url }));
  const random = seededByName('reconnect');
  const players: Player[] = [];
  while (players.length < options.players) {
    const wave = Array.from({ length: Math.min(200, options.players - players.length) }, (_, i) =>
      fleet.player(`p${players.length + i}`, { url: [doomed!.url, survivor!.url] }),
    );
    await Promise.all(wave.map((player) => player.enter('default', [random() * SIDE, random() * SIDE])));
    players.push(...wave);
  }

  const times: number[] = [];
  let failedDials = 0;
  const cpuBefore = {
    gateway: await survivor!.cpuSeconds(),
    clients: process.cpuUsage(),
    redis: await redis.cpuSeconds(),
  };
  const killedAt = performance.now();
  for (const player of players) {
    player.on('status', (status) => status === 'reconnecting' && failedDials++);
    let heard = 0;
    player.on('message', async () => {
      if (++heard === options.missed) await player.locate().then(() => times.push(performance.now() - killedAt));
    });
  }
  await doomed!.stop();
  await Promise.all(speakers.map((speaker) => speaker.say('world', 'said meanwhile')));
  await until(() => times.length === players.length, { what: 'everyone to be back', seconds: 60, everyMs: 25 });

  const clients = process.cpuUsage(cpuBefore.clients);
  const report = {
    ...options,
    medianMs: Math.round(median(times)),
    lastMs: Math.round(times.at(-1)!),
    failedDials: failedDials - players.length,
    gatewayCpuMs: Math.round(((await survivor!.cpuSeconds()) - cpuBefore.gateway) * 1000),
    redisCpuMs: Math.round(((await redis.cpuSeconds()) - cpuBefore.redis) * 1000),
    clientsCpuMs: Math.round((clients.user + clients.system) / 1000),
  };
  conclude(report, report.lastMs <= GOAL_MS);
} finally {
  await Promise.all([fleet.stop(), redis.stop()]);
}
