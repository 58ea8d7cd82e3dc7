// Players come and go for ten minutes; afterwards heap, keys and subscriptions must be where they were.
// npx tsx test/bench/soak.ts [--minutes 10] [--players 2000] [--arrivals 20] [--settle 310]
// A player's record, name and whispers are meant to outlast a visit, so the baseline is taken after everyone has been once.
import { setTimeout as sleep } from 'node:timers/promises';
import { Fleet } from '../faults/fleet.ts';
import { NO_LIMITS } from '../support/limits.ts';
import { seededByName } from '../support/random.ts';
import { startRedis } from '../support/redis.ts';
import { conclude, megabytes, numberFlags } from './script.ts';

const SIDE = 20_000;
const MAX_STAY_MS = 10_000;
/** Allows for code that V8 compiles late, and for tables that do not shrink. */
const HEAP_SLACK = 1.05;
/** The least allowed. Local messages are kept for reports until this is full, which would look like a leak. */
const REPORT_BYTES = 512 * 1024;

// Each measurement waits `settle` seconds, for the five-minute receipts to expire.
const options = numberFlags({ minutes: 10, players: 2000, arrivals: 20, settle: 310 });
const random = seededByName('soak');
const redis = await startRedis();
const fleet = await Fleet.create({
  redis: { url: redis.url },
  channels: { whisper: { history: 100 } },
  limits: { ...NO_LIMITS, reportBytes: REPORT_BYTES },
});
const failures: Record<string, number> = {};
let visits = 0;

async function visit(number: number): Promise<void> {
  const id = `p${number % options.players}`;
  const player = fleet.player(id, { url: fleet.gateways[Math.floor(random() * fleet.gateways.length)]!.url });
  const somewhere = (): number[] => [random() * SIDE, random() * SIDE];
  try {
    await player.enter(`default/${number % 7 === 0 ? number : 'main'}`, somewhere());
    const { channel: team } = await player.createTeam();
    await player.join(`room:${number}`);
    await Promise.all([player.say(team, 'ready'), player.say('local', 'hello'), player.whisper(id, 'a note')]);
    if (number % 20 === 0) await player.say('world', 'hello, all');
    for (let step = 0; step < 3; step++) {
      await sleep((random() * MAX_STAY_MS) / 3);
      player.move(somewhere());
    }
    await Promise.all([player.leave(team), player.leave(`room:${number}`)]);
    // Some hang up in the middle of an op.
    if (number % 3 === 0) player.enter('default', somewhere()).catch(() => {});
  } catch (error) {
    failures[String(error)] = (failures[String(error)] ?? 0) + 1;
  } finally {
    player.close();
  }
}

async function churn(count: number) {
  const began = performance.now();
  const stays: Promise<void>[] = [];
  for (let i = 0; i < count; i++) {
    await sleep(Math.max(0, began + (i * 1000) / options.arrivals - performance.now()));
    stays.push(visit(visits++));
  }
  const busy = await measure();
  await Promise.all(stays);
  await sleep(options.settle * 1000);
  const settled = await measure();
  console.error(JSON.stringify({ visits, busy, settled }));
  return { busy, settled };
}

async function measure() {
  const [, keys, expiring] = /keys=(\d+),expires=(\d+)/.exec(await redis.call('info', 'keyspace'))!;
  const lastingKeys = Number(keys) - Number(expiring);
  // INFO counts expired keys until Redis gets round to deleting them, and KEYS does not.
  const liveKeys = await redis.call<string[]>('keys', '*');
  const memories = await Promise.all(fleet.gateways.map((gateway) => gateway.memory()));
  return {
    heapMb: memories.map(({ held }) => megabytes(held)),
    lastingKeys,
    expiringKeys: liveKeys.length - lastingKeys,
    subscriptions: await redis.stat('pubsubshard_channels'),
  };
}

try {
  await fleet.addGateways(2);
  const started = await measure();
  const { settled: baseline } = await churn(options.players);
  const { busy, settled: end } = await churn(options.minutes * 60 * options.arrivals);
  const isBack =
    end.subscriptions === started.subscriptions &&
    end.expiringKeys === baseline.expiringKeys &&
    end.lastingKeys === baseline.lastingKeys &&
    end.heapMb.every((heap, i) => heap <= baseline.heapMb[i]! * HEAP_SLACK);
  conclude(
    { ...options, visits, failures, started, baseline, busy, end },
    isBack && Object.keys(failures).length === 0,
  );
} finally {
  await Promise.all([fleet.stop(), redis.stop()]);
}
