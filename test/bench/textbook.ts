// The textbook deployment: 100,000 players on 20 gateways, an 86,400 m map, 50 m cells and a 500 m range.
// npx tsx test/bench/textbook.ts [--players 100000] [--gateways 20] [--moves 0.1] [--rate 1000] [--seconds 20]
// It needs Linux and about 6 GB of memory.
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { openStore } from '@earshot/store';
import { pino } from 'pino';
import { Fleet } from '../faults/fleet.ts';
import { sum } from '../support/numbers.ts';
import { startRedis } from '../support/redis.ts';
import { conclude, megabytes, numberFlags } from './script.ts';
import { connectBots, TEXTBOOK_SCENE } from './textbook-swarm.ts';

const SIDE = 86_400;
const SAMPLE = 5000;
/** A tenth of the textbook's neighbour table. */
const GOAL_BYTES = 175e6;

const options = numberFlags({ players: 100_000, gateways: 20, moves: 0.1, rate: 1000, seconds: 20 });
const { players, moves, rate, seconds } = options;

const redis = await startRedis();
const fleet = await Fleet.create({ redis: { url: redis.url }, scenes: { default: TEXTBOOK_SCENE } });

async function cpu(): Promise<{ gateways: number; redis: number; at: number }> {
  return {
    gateways: sum(await Promise.all(fleet.gateways.map((gateway) => gateway.cpuSeconds()))),
    redis: await redis.cpuSeconds(),
    at: performance.now() / 1000,
  };
}

/** Runs a stage, and then measures what everything holds. */
async function stage<Result>(name: string, work: () => Promise<Result>) {
  console.error(`${name}…`);
  const before = await cpu();
  const result = await work();
  const after = await cpu();
  const memories = [];
  for (const gateway of fleet.gateways) memories.push(await gateway.memory());
  const rss = memories.map((memory) => memory.rss);
  const [held, redisBytes] = [sum(memories.map((memory) => memory.held)), await redis.stat('used_memory')];
  const figures = {
    seconds: Number((after.at - before.at).toFixed(1)),
    gatewayCpuSeconds: Number((after.gateways - before.gateways).toFixed(1)),
    redisCpuSeconds: Number((after.redis - before.redis).toFixed(2)),
    gatewayRssMb: { mean: megabytes(sum(rss) / rss.length), most: megabytes(Math.max(...rss)) },
    allGatewaysHoldMb: megabytes(held),
    redisMb: megabytes(redisBytes),
    redisKeys: await redis.call<number>('dbsize'),
    redisTopics: await redis.stat('pubsubshard_channels'),
  };
  console.error(JSON.stringify(figures));
  return { result, held, buffers: sum(memories.map((memory) => memory.buffers)), figures };
}

try {
  const empty = await stage('starting', () => fleet.addGateways(options.gateways));
  const shape = { scenario: 'town', players, movesPerSecond: moves, sample: SAMPLE, side: SIDE } as const;
  const signedIn = await stage('signing in', () => connectBots(fleet, shape));
  const swarm = signedIn.result;
  try {
    const entered = await stage('entering', () => swarm.run({ rate: 0, seconds: 1 / moves }));
    const talked = await stage('walking and talking', () => swarm.run({ rate, seconds }));
    const idle = await stage('standing still', () => sleep(5000));

    // The buffers that talking adds hold messages, mostly those kept for reports.
    const messageBytes = talked.buffers - entered.buffers;
    // The scene's share is all else that the gateways gained after signing in. Each player's whisper topic came before.
    const sceneBytes = Math.max(entered.held, talked.held - messageBytes) - signedIn.held;
    const whisperTopicBytes = (await bytesPerTopic()) * players;
    const stages = Object.entries({ empty, signedIn, entered, talked, idle });
    const { exact, sample, latencyMs, messagesPerSecond, movesPerSecond, deliveriesPerSecond } = talked.result;
    const report = {
      ...options,
      ...Object.fromEntries(stages.map(([name, { figures }]) => [name, figures])),
      load: { messagesPerSecond, movesPerSecond, deliveriesPerSecond, latencyMs, sample },
      messageBuffersMb: megabytes(messageBytes),
      stateMb: {
        gridAndAreas: megabytes(sceneBytes),
        whisperTopics: megabytes(whisperTopicBytes),
        inAll: megabytes(sceneBytes + whisperTopicBytes),
      },
    };
    conclude(report, exact && sample.expected > 0 && sceneBytes + whisperTopicBytes < GOAL_BYTES);
  } finally {
    await swarm.close();
  }
} finally {
  await Promise.all([fleet.stop(), redis.stop()]);
}

/** What one subscription costs a process, with its name, a listener and ioredis's record of it. */
async function bytesPerTopic(): Promise<number> {
  const count = 5000;
  const store = await openStore(fleet.settings, pino({ level: 'silent' }));
  const before = heapAfterCollection();
  const names = Array.from({ length: count }, (_, i) => store.keys.player(`sample-${i}`).key);
  await Promise.all(names.map((name) => store.bus.subscribe(name, () => name)));
  const bytes = heapAfterCollection() - before;
  await store.close();
  return bytes / count;
}

function heapAfterCollection(): number {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  return process.memoryUsage().heapUsed;
}
