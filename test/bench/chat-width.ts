// Chat's features through the SDK, at a usual size and at ten times that: npx tsx test/bench/chat-width.ts
// Needs a build and Linux. A gateway and its Redis share one core, and the clients have another.
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Player } from '@earshot/client';
import { Fleet } from '../faults/fleet.ts';
import { freePort } from '../support/processes.ts';
import { startRedis } from '../support/redis.ts';
import { ServerProcess } from '../support/server-process.ts';
import { until } from '../support/until.ts';
import { onServerCore } from './chat/cores.ts';

const MISSED = 50;
const BARE_SERVER = fileURLToPath(new URL('chat/bare-sign-in.js', import.meta.url));
const rows: Record<string, Record<string, number>> = {};

async function measure(count: number): Promise<void> {
  const { redis, fleet, gateway, bare } = await onServerCore(async () => {
    const redis = await startRedis();
    const fleet = await Fleet.create({ redis: { url: redis.url } });
    const port = await freePort();
    const args = [BARE_SERVER, String(port), fleet.settings.tokens.secret!];
    const bare = new ServerProcess(port, () => spawn(process.execPath, args, { stdio: 'inherit' }));
    await bare.start();
    return { redis, fleet, gateway: (await fleet.addGateways(1))[0]!, bare };
  });
  const cpu = async (): Promise<number> =>
    (await gateway.cpuSeconds()) + (await redis.cpuSeconds()) + (await bare.cpuSeconds());
  let heard = 0;

  async function time(feature: string, jobs: number, work: () => Promise<unknown>, messages = 0): Promise<void> {
    const [cpuBefore, began, expected] = [await cpu(), performance.now(), heard + messages];
    await work();
    await until(() => heard >= expected, { what: feature, everyMs: 25 });
    const seconds = (performance.now() - began) / 1000;
    rows[feature] = {
      ...rows[feature],
      [`a second, ${count} players`]: Math.round(jobs / seconds),
      [`server µs each, ${count} players`]: Math.round((1e6 * ((await cpu()) - cpuBefore)) / jobs),
    };
  }

  async function connectAll(url: string, resume?: Record<string, string>): Promise<Player[]> {
    const all: Player[] = [];
    while (all.length < count) {
      const wave = Array.from({ length: 250 }, (_, i) => fleet.player(`p${all.length + i}`, { url, resume }));
      for (const player of wave) player.on('message', () => heard++);
      await Promise.all(wave.map(({ ready }) => ready));
      all.push(...wave);
    }
    return all;
  }

  try {
    let players: Player[] = [];
    await time(
      'connect to a bare server',
      count,
      async () => (players = await connectAll(`ws://127.0.0.1:${bare.port}`)),
    );
    for (const player of players) player.close();
    await sleep(2000);
    await time('connect', count, async () => (players = await connectAll(gateway.url)));
    const each = (work: (player: Player, index: number) => Promise<unknown>): Promise<unknown> =>
      Promise.all(players.map(work));
    await time(
      'whisper',
      count,
      () => each((player, i) => player.whisper(`p${(i + 7) % count}`, 'meet at the mill')),
      2 * count,
    );

    const teams: string[] = [];
    const leaders = players.filter((_, i) => i % 2 === 0);
    const form = async (leader: Player, i: number): Promise<void> => {
      teams[i] = (await leader.createTeam()).channel;
      await leader.invite(teams[i], `p${2 * i + 1}`);
      await players[2 * i + 1]!.accept(teams[i]);
    };
    await time('form a team of two', count / 2, () => Promise.all(leaders.map(form)));
    await time(
      'team message',
      count,
      () => each((player, i) => player.say(teams[i >> 1]!, 'pull in three')),
      2 * count,
    );

    const resume = { world: players[0]!.channels.get('world')! };
    for (const player of players) player.close();
    const speaker = fleet.player('speaker', { url: gateway.url });
    for (let i = 0; i < MISSED; i++) await speaker.say('world', `meet at the mill ${i}`);
    await time(
      `connect and resume ${MISSED} messages`,
      count,
      async () => (players = await connectAll(gateway.url, resume)),
      MISSED * count,
    );
    await time(`history page of ${MISSED}`, count, () => each((player) => player.history('world')));
  } finally {
    await bare.stop();
    await fleet.stop();
    await redis.stop();
  }
}

await measure(1000);
await measure(10_000);
console.table(rows);
