import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { ANY_PORTS, earshot, playerAt, scratch, textsHeardBy, worldHistory } from './processes.ts';

const tokenFor = (id, cwd) => earshot(['token', id, '--scenes', '*'], cwd).output();

async function askPrivateRedis(cwd, ...command) {
  const redis = new Redis({ path: join(cwd, '.earshot/redis/redis.sock'), protocol: 2 });
  return redis.call(...command).finally(() => redis.disconnect());
}
const privateRedisPid = async (cwd) => Number((await askPrivateRedis(cwd, 'info')).match(/process_id:(\d+)/)[1]);

test('two players talk with tokens minted beside it, and it says what to try next', async () => {
  const cwd = scratch();
  const dev = earshot(['dev'], cwd, ANY_PORTS);
  const { port } = await dev.ready();
  await dev.prints(new RegExp(`npx earshot chat alice --scene playground --port ${port}\n`));

  const [alice, bob] = [playerAt(port, await tokenFor('alice', cwd)), playerAt(port, await tokenFor('bob', cwd))];
  const heard = textsHeardBy(bob);
  await Promise.all([alice.enter('default', [9000, 0]), bob.enter('default', [9010, 0])]);
  await alice.say('local', 'hello');
  await expect.poll(() => heard).toContain('hello');
});

test('its secrets and its Redis are for this user alone, and nothing is evicted or left unwritten', async () => {
  const cwd = scratch();
  const dev = earshot(['dev'], cwd, ANY_PORTS);
  await dev.prints(/Earshot is running/);
  const modes = ['', 'token-secret', 'admin-key', 'redis/redis.sock'].map(
    (name) => statSync(join(cwd, '.earshot', name)).mode & 0o777,
  );
  expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
  expect(readFileSync(join(cwd, '.earshot/token-secret'), 'utf8')).toMatch(/^[0-9a-f]{64}$/);
  expect(dev.stdout).not.toContain(readFileSync(join(cwd, '.earshot/admin-key'), 'utf8').trim());
  const expected = { port: '0', appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction' };
  for (const [name, value] of Object.entries(expected)) {
    expect(await askPrivateRedis(cwd, 'config', 'get', name)).toEqual([name, value]);
  }
  const limit = Number((await askPrivateRedis(cwd, 'config', 'get', 'maxmemory'))[1]);
  expect(limit).toBeGreaterThan(0);
  expect(limit).toBeLessThanOrEqual(totalmem() / 2);
});

test.each([
  ['SIGINT', '.earshot'],
  ['SIGKILL', '.earshot'],
  ['SIGTERM', join('a folder with a long name'.repeat(4), 'данные')],
])('messages and tokens outlast %s, with the data in %s', async (signal, EARSHOT_DATA_DIR) => {
  const [cwd, env] = [scratch(), { ...ANY_PORTS, EARSHOT_DATA_DIR }];
  const first = earshot(['dev'], cwd, env);
  const { port } = await first.ready();
  const token = await earshot(['token', 'alice'], cwd, env).output();
  await playerAt(port, token).say('world', 'remember me');
  expect((await first.stop(signal)).code).toBe(signal === 'SIGKILL' ? null : 0);

  const second = await earshot(['dev'], cwd, env).ready();
  expect(await worldHistory(playerAt(second.port, token))).toContain('remember me');
});

test('its Redis ends when the command is killed', async () => {
  const cwd = scratch();
  const dev = earshot(['dev'], cwd, ANY_PORTS);
  await dev.ready();
  const socket = join(cwd, '.earshot/redis/redis.sock');
  expect(existsSync(socket)).toBe(true);
  await dev.stop('SIGKILL');
  await expect.poll(() => existsSync(socket)).toBe(false);
});

test('on Ctrl-C players are told to reconnect, and Redis stays until the gateway has finished', async () => {
  const cwd = scratch();
  const dev = earshot(['dev'], cwd, ANY_PORTS);
  const alice = playerAt((await dev.ready()).port, await tokenFor('alice', cwd));
  await alice.enter('default', [0, 0]);
  const closed = new Promise((resolve) => alice.on('status', (_, reason) => resolve(reason?.closeCode)));
  const { code, stdout, stderr } = await dev.stop('SIGINT');
  expect(await closed).toBe(1012);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).not.toMatch(/"level":"(warn|error)"/);
});

test('it stops with the reason when its Redis is killed, and starts again', async () => {
  const cwd = scratch();
  const dev = earshot(['dev'], cwd, ANY_PORTS);
  await dev.ready();
  process.kill(await privateRedisPid(cwd), 'SIGKILL');
  expect(await dev.ended).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: the private Redis .* ended: SIGKILL\n$/),
  });
  await earshot(['dev'], cwd, ANY_PORTS).ready();
});

test('of three starts at once on one data folder, one runs and the others say who has it', async () => {
  const cwd = scratch();
  const starts = [1, 2, 3].map(() => earshot(['dev'], cwd, ANY_PORTS));
  const outcomes = await Promise.allSettled(starts.map((start) => start.ready()));
  const winners = outcomes.flatMap(({ value }) => value ?? []);
  expect(winners).toHaveLength(1);
  const refusal = new RegExp(
    `^error: the data folder .* is in use by another Earshot \\(process ${winners[0].pid}\\)\\..*\n$`,
  );
  expect(starts.filter(({ stderr }) => refusal.test(stderr))).toHaveLength(2);
  await playerAt(winners[0].port, await tokenFor('alice', cwd)).say('world', 'still here');
});

test('a damaged append-only file stops the start with Redis’s own reason, and is left as it is', async () => {
  const cwd = scratch();
  const folder = join(cwd, '.earshot/redis/appendonlydir');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'appendonly.aof.manifest'), 'file a.aof seq 1 type i\n');
  writeFileSync(join(folder, 'a.aof'), 'damaged\r\n');
  const { code, stderr } = await earshot(['dev'], cwd, ANY_PORTS).ended;
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringMatching(/^error: the private Redis .*a\.aof.*\n$/),
  });
  expect(readFileSync(join(folder, 'a.aof'), 'utf8')).toBe('damaged\r\n');
});

test.each(['--host', '--admin-host'])('%s must be loopback', async (flag) => {
  const { code, stderr } = await earshot(['dev', flag, '0.0.0.0'], scratch(), ANY_PORTS).ended;
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringMatching(/^error: \w+ must be a loopback address/),
  });
});
