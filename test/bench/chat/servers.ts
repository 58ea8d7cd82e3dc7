import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Dialect } from '../../../packages/cli/src/commands/bench/dialect.ts';
import { earshotDialect } from '../../../packages/cli/src/commands/bench/earshot-dialect.ts';
import { NO_LIMITS } from '../../faults/fleet.ts';
import { COMMAND } from '../../faults/service.ts';
import { startRedis } from '../../support/redis.ts';
import { end, freePort, tether, until } from '../../support/redis-process.ts';

const BUN = 'bun@1.4.4';
const PEERS = fileURLToPath(new URL('../../../node_modules/.cache/earshot-peers', import.meta.url));

export interface Server {
  urls: string[];
  dialect: Dialect;
  /** Processor seconds so far. */
  cpu(): Promise<{ gateways: number; redis: number }>;
  /** Resident bytes, without Redis. */
  memory(): Promise<number>;
  stop(): Promise<void>;
}

/** Both servers get the same frames, and neither is asked to acknowledge a message. */
const talk: Pick<Dialect, 'move' | 'say'> = {
  move: ({ wire, x, y }) => wire.send(`{"op":"move","pos":[${x},${y}]}`),
  say: ({ wire }, channel, text) => wire.send(`{"op":"say","channel":"${channel}","text":"${text}"}`),
};

/** The built command with its default settings, but for the rate limits and a single range of 50. */
export async function startEarshot(gateways: number = 1): Promise<Server> {
  const redis = await startRedis();
  const tokens = { secret: randomBytes(24).toString('hex') };
  const config = join(redis.folder, 'earshot.json');
  const scenes = { default: { ranges: { say: 50 } } };
  await writeFile(config, JSON.stringify({ redis: { url: redis.url }, tokens, scenes, limits: NO_LIMITS }));
  const group = await startGroup(gateways, (port) => [
    process.execPath,
    COMMAND,
    'gateway',
    '--config',
    config,
    '--port',
    port,
  ]);
  const { endpoint, join: signIn } = earshotDialect({
    tokens,
    tokenSeconds: 3600,
    scene: 'default',
    idPrefix: 'player-',
  });
  return {
    urls: group.ports.map((port) => `ws://127.0.0.1:${port}/v1/connect`),
    dialect: { endpoint, join: signIn, ...talk },
    cpu: async () => ({
      gateways: await group.cpu(),
      redis: (await redis.stat('used_cpu_sys')) + (await redis.stat('used_cpu_user')),
    }),
    memory: group.memory,
    stop: () => group.stop().then(() => redis.stop()),
  };
}

export async function startUws(): Promise<Server> {
  const bun = join(PEERS, 'node_modules/.bin/bun');
  if (!existsSync(bun))
    execFileSync('npm', ['install', '--prefix', PEERS, '--loglevel=error', BUN], { stdio: ['ignore', 2, 2] });
  const group = await startGroup(1, (port) => [bun, fileURLToPath(new URL('uws-server.js', import.meta.url)), port]);
  return {
    urls: [`ws://127.0.0.1:${group.ports[0]}`],
    dialect: { endpoint: (url, index) => `${url}/player-${index}`, join: async (bot) => talk.move(bot), ...talk },
    cpu: async () => ({ gateways: await group.cpu(), redis: 0 }),
    memory: group.memory,
    stop: group.stop,
  };
}

interface Group extends Pick<Server, 'memory' | 'stop'> {
  ports: number[];
  cpu(): Promise<number>;
}

async function startGroup(count: number, commandFor: (port: string) => string[]): Promise<Group> {
  const ports = await Promise.all(Array.from({ length: count }, freePort));
  const children = ports.map((port) => {
    const [command, ...args] = commandFor(String(port));
    return spawn(command!, args, {
      stdio: ['ignore', 'ignore', 'inherit'],
      env: { PATH: process.env.PATH, DO_NOT_TRACK: '1' },
    });
  });
  children.forEach(tether);
  for (const port of ports)
    await until(() => fetch(`http://127.0.0.1:${port}/readyz`).catch(() => false), 'a server to start');
  const total = async (file: string, read: (text: string) => number): Promise<number> => {
    const texts = await Promise.all(children.map(({ pid }) => readFile(`/proc/${pid}/${file}`, 'latin1')));
    return texts.reduce((sum, text) => sum + read(text), 0);
  };
  return {
    ports,
    cpu: () =>
      total('stat', (text) =>
        text
          .split(') ')[1]!
          .split(' ')
          .slice(11, 13)
          .reduce((sum, ticks) => sum + Number(ticks) / 100, 0),
      ),
    memory: () => total('status', (text) => 1024 * Number(/VmRSS:\s+(\d+)/.exec(text)![1])),
    stop: async () => void (await Promise.all(children.map((child) => end(child)))),
  };
}
