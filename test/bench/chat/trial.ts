import { setTimeout as sleep } from 'node:timers/promises';
import type { Dialect } from '../../../packages/cli/src/commands/bench/dialect.ts';
import { type Swarm, startSwarm } from '../../../packages/cli/src/commands/bench/swarm.ts';
import { onServerCore } from './cores.ts';
import type { Server } from './servers.ts';

const P99_LIMIT_MS = 100;
const SECONDS = 3;

export interface Crowd {
  scenario: 'town' | 'world';
  players: number;
  hearers: number;
  movesPerSecond: number;
}

export interface Workload extends Crowd {
  /** Messages a second: the fixed rate, or where the search for capacity starts. */
  rate: number;
  search: boolean;
}

export interface Outcome {
  /** p99 was within the limit, nobody was disconnected, and nothing was lost. */
  held: boolean;
  messagesPerSecond: number;
  deliveriesPerSecond: number;
  p50Ms: number;
  p99Ms: number;
  /** With Redis. */
  serverCores: number;
  redisCores: number;
  loadCores: number;
  kbPerPlayer: number;
}

/** Every 25th player checks what it hears. */
export function connect(crowd: Crowd, urls: string[], dialect: Dialect, seed: number): Promise<Swarm> {
  const sample = Math.ceil(crowd.players / 25);
  return startSwarm({ ...crowd, urls, range: 50, cellSize: 50, sample, seed, joinSeconds: 60 }, dialect);
}

/** Starts a server, connects the workload's players, and measures one rate or finds the highest that holds. */
export async function trial(start: () => Promise<Server>, workload: Workload, seed: number): Promise<Outcome> {
  const { players, rate } = workload;
  const server = await onServerCore(start);
  try {
    await sleep(500);
    const idleBytes = await server.memory();
    const swarm = await connect(workload, server.urls, server.dialect(0), seed);
    await sleep(1000);
    const kbPerPlayer = ((await server.memory()) - idleBytes) / players / 1024;

    const offer = async (messagesPerSecond: number): Promise<Outcome> => {
      const before = await server.cpu();
      const report = await swarm.run({ rate: messagesPerSecond, seconds: SECONDS });
      const after = await server.cpu();
      const redisCores = (after.redis - before.redis) / SECONDS;
      const { p50 = Infinity, p99 = Infinity } = report.latencyMs ?? {};
      const whole = report.unsent === 0 && report.sample.lost === 0 && Object.keys(report.closes).length === 0;
      return {
        held: whole && p99 <= P99_LIMIT_MS,
        messagesPerSecond,
        deliveriesPerSecond: report.deliveriesPerSecond,
        p50Ms: p50,
        p99Ms: p99,
        serverCores: (after.gateways - before.gateways) / SECONDS + redisCores,
        redisCores,
        loadCores: report.botCpu,
        kbPerPlayer,
      };
    };
    await offer(rate);
    const outcome = workload.search ? await capacity(offer, rate) : await offer(rate);
    await swarm.close();
    return outcome;
  } finally {
    await server.stop();
  }
}

/** Doubles or halves the rate until the limit lies between two, then narrows that to 9%. A near miss gets a second try. */
async function capacity(offer: (rate: number) => Promise<Outcome>, from: number): Promise<Outcome> {
  let best: Outcome | undefined;
  let ceiling = Infinity;
  for (let rate = from; ; ) {
    let outcome = await offer(rate);
    if (!outcome.held && outcome.p99Ms < 2 * P99_LIMIT_MS) outcome = await offer(rate);
    if (outcome.held) best = outcome;
    else ceiling = rate;
    if (best ? ceiling / best.messagesPerSecond < 1.1 : rate < from / 8) return best ?? outcome;
    rate = Math.round(
      best ? Math.min(2 * best.messagesPerSecond, Math.sqrt(best.messagesPerSecond * ceiling)) : rate / 2,
    );
  }
}
