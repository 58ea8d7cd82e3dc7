import { spawn } from 'node:child_process';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { inDataFolder } from '../data-folder.ts';
import { Failure } from '../failure.ts';
import { findRedisServer, type RedisServer } from '../redis-binary.ts';
import { lockFolder } from './folder-lock.ts';

/** A socket's path may have about 100 bytes, and the longest name used below the folder takes 23. */
const MAX_FOLDER_LENGTH = 76;

/** Half of the machine's or the container's memory. The rest is for the services and for Redis's rewrites of its file. */
const MAX_MEMORY = Math.floor(Math.min(totalmem(), process.constrainedMemory() || totalmem()) / 2);

const OPTIONS = Object.entries({
  port: '0',
  unixsocket: 'redis.sock',
  unixsocketperm: '600',
  appendonly: 'yes',
  appendfsync: 'always',
  save: '',
  maxmemory: `${MAX_MEMORY}`,
  'maxmemory-policy': 'noeviction',
}).flatMap(([name, value]) => [`--${name}`, value]);

/**
 * The shell execs Redis, and leaves a background job that kills it when standard input closes. The kernel closes that
 * pipe however this process ends, even by SIGKILL.
 */
const UNTIL_INPUT_CLOSES = 'exec 4<&0; (read -r line <&4; kill 0) >/dev/null 2>&1 3<&- & exec "$@" </dev/null 4<&-';

export interface PrivateRedis {
  /** The path of its socket. */
  url: string;
  /** Resolves, with the reason, once Redis has ended. */
  ended: Promise<Failure>;
  close(): Promise<void>;
}

/** Starts a Redis that keeps its data in `dataDir`, and that only this user can reach. */
export async function startPrivateRedis(dataDir: string): Promise<PrivateRedis> {
  const server = await findRedisServer();
  return inDataFolder(dataDir, async () => {
    const folder = resolve(dataDir, 'redis');
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const short = await shortPathTo(folder);
    try {
      const lock = await lockFolder(short.path).catch((error: NodeJS.ErrnoException) => {
        if (error.syscall !== 'listen') throw error;
        throw new Failure(
          `the data folder ${resolve(dataDir)} cannot hold a Unix socket (${error.code}), as is usual on a Windows drive under WSL. Run \`export EARSHOT_DATA_DIR=~/.earshot\`, and start again.`,
        );
      });
      if ('holder' in lock) {
        throw new Failure(
          `the data folder ${resolve(dataDir)} is in use by another Earshot (${lock.holder}). Stop that one, or choose another folder with --data-dir.`,
        );
      }
      const redis = await spawnRedis(server, folder, lock.fd).catch(async (error: unknown) => {
        await lock.release();
        throw error;
      });
      return {
        url: join(short.path, 'redis.sock'),
        ended: redis.ended,
        async close() {
          await redis.close();
          await lock.release();
          await short.remove();
        },
      };
    } catch (error) {
      await short.remove();
      throw error;
    }
  });
}

async function shortPathTo(folder: string): Promise<{ path: string; remove(): Promise<void> }> {
  if (Buffer.byteLength(folder) <= MAX_FOLDER_LENGTH) return { path: folder, remove: async () => {} };
  // Uses /tmp, because the path of the system's temporary folder may itself be long.
  const parent = await mkdtemp('/tmp/earshot-');
  await symlink(folder, join(parent, 'redis'));
  return { path: join(parent, 'redis'), remove: () => rm(parent, { recursive: true, force: true }) };
}

function spawnRedis({ command, env }: RedisServer, folder: string, lockFd: number): Promise<Omit<PrivateRedis, 'url'>> {
  // In its own process group, Redis does not get the terminal's Ctrl-C, so it keeps serving while the gateway drains.
  const child = spawn('/bin/sh', ['-c', UNTIL_INPUT_CLOSES, 'earshot-redis', command, ...OPTIONS], {
    cwd: folder,
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', lockFd],
  });
  let lastLine = '';
  const ended = new Promise<Failure>((settle) => {
    child.on('error', (error) => settle(new Failure(`the private Redis could not be run: ${error.message}`)));
    child.on('close', (_, signal) =>
      settle(new Failure(`the private Redis in ${folder} ended: ${signal ?? lastLine}`)),
    );
  });
  const close = async (): Promise<void> => {
    child.stdin!.destroy();
    await ended;
  };
  return new Promise((started, failed) => {
    ended.then(failed);
    for (const input of [child.stdout!, child.stderr!]) {
      createInterface({ input }).on('line', (line) => {
        lastLine = line.replace(/^\d+:\w .*? [#*] /, '') || lastLine;
        if (/ready to accept connections/i.test(line)) started({ ended, close });
      });
    }
  });
}
