import { resolveSettings } from '@earshot/protocol';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../../../../test/support/proxy.ts';
import { type RedisOptions, startRedis } from '../../../../test/support/redis.ts';
import { RedisConnection } from './connection.ts';
import { checkServer } from './errors.ts';

const COUNT = "#!lua\nreturn redis.call('INCR', KEYS[1])";
const unavailable = (message: RegExp) => ({ code: 'unavailable', message: expect.stringMatching(message) });

async function redisWith(options?: RedisOptions) {
  const redis = await startRedis(options);
  onTestFinished(() => redis.stop());
  return redis;
}

async function open(url: string, more = {}) {
  const connection = await RedisConnection.open(
    resolveSettings({ redis: { url, ...more } }).redis,
    pino({ level: 'silent' }),
  );
  onTestFinished(() => connection.close());
  return connection;
}

describe('opening', () => {
  test('names a wrong or missing password without showing it', async () => {
    const { port, url } = await redisWith({ password: 'p@ss/word' });
    const place = `Redis at 127.0.0.1:${port}`;
    await expect(open(`redis://:hunter2@127.0.0.1:${port}`)).rejects.toThrow(
      new Error(`${place} refused the password`),
    );
    await expect(open(`redis://127.0.0.1:${port}`)).rejects.toThrow(`${place} needs a password`);
    expect((await open(url)).healthy).toBe(true);
  });

  test('gives up on a Redis that is not there', async () => {
    const redis = await redisWith();
    await redis.kill();
    await expect(open(redis.url)).rejects.toThrow(/cannot be reached: connect ECONNREFUSED/);
  });

  test('refuses a policy that evicts, a missing database and the wrong mode', async () => {
    const { url } = await redisWith({ config: ['maxmemory-policy volatile-lru'] });
    await expect(open(url)).rejects.toThrow(/maxmemory-policy volatile-lru.*set it to noeviction/);
    await expect(open(`${url}/99`)).rejects.toThrow(/no database of that number/);
    await expect(open(url, { cluster: true })).rejects.toThrow(/not a Cluster node/);
  });

  test('refuses a version before 7', () => {
    expect(checkServer('redis_version:6.2.14\r\n', false)).toBe('is version 6.2.14; Earshot needs 7 or later');
    expect(checkServer('redis_version:10.0.0\r\n', false)).toBeUndefined();
  });

  test.each(['localhost:6379', 'http://127.0.0.1', 'redis://:a/b@127.0.0.1', 'redis://:100%@127.0.0.1'])(
    'explains the malformed URL %s',
    async (url) => {
      await expect(open(url)).rejects.toThrow(/^redis.url must be/);
    },
  );
});

describe('commands', () => {
  test('run in the order of their calls, and share socket writes', async () => {
    const redis = await redisWith();
    const connection = await open(redis.url);
    const [first, second] = [connection.script<number>(COUNT), connection.script<number>(`${COUNT} + 0`)];
    const before = await redis.stat('total_reads_processed');
    const counts = await Promise.all(Array.from({ length: 2000 }, (_, i) => (i % 3 ? first : second)(['n'], [])));
    expect(counts).toEqual(Array.from({ length: 2000 }, (_, i) => i + 1));
    expect((await redis.stat('total_reads_processed')) - before).toBeLessThan(100);
  });

  test('survive SCRIPT FLUSH', async () => {
    const redis = await redisWith();
    const count = (await open(redis.url)).script<number>(COUNT);
    await count(['n'], []);
    await redis.call('script', 'flush');
    expect(await Promise.all([count(['n'], []), count(['n'], [])])).toEqual([2, 3]);
  });

  test('are not repeated when the reply is lost, nor sent after being refused', async () => {
    const redis = await redisWith();
    const proxy = await startProxy(redis.port);
    onTestFinished(() => proxy.stop());
    const connection = await open(proxy.url);
    const count = connection.script<number>(COUNT);
    proxy.discard('all', 'replies');
    await expect(count(['n'], [])).rejects.toMatchObject({ code: 'unavailable' });
    await expect.poll(() => connection.healthy).toBe(false);
    await expect(count(['n'], [])).rejects.toMatchObject(unavailable(/unavailable/));
    proxy.heal();
    await expect.poll(() => connection.healthy).toBe(true);
    expect(await count(['n'], [])).toBe(2);
  });

  test('give up on a reply that does not come, although the connection lives', async () => {
    const connection = await open((await redisWith()).url);
    await expect(connection.send(() => new Promise(() => {}))).rejects.toMatchObject(unavailable(/did not answer/));
    expect(connection.healthy).toBe(true);
  });

  test('fail when Redis is killed under them, and work when it is back', async () => {
    const redis = await redisWith();
    const connection = await open(redis.url);
    const blocked = connection.send((client) => client.blpop('nothing', 0)).catch((error) => error);
    await redis.restart();
    expect(await blocked).toMatchObject({ code: 'unavailable' });
    await expect.poll(() => connection.send((client) => client.ping())).toBe('PONG');
  });

  test('say that Redis is full, or read-only', async () => {
    const redis = await redisWith();
    const connection = await open(redis.url);
    const count = connection.script<number>(COUNT);
    await redis.call('config', 'set', 'maxmemory', 1);
    await expect(count(['n'], [])).rejects.toMatchObject(unavailable(/Redis is full/));
    await expect(connection.send((c) => c.multi().set('a', 1).exec())).rejects.toMatchObject(
      unavailable(/Redis is full/),
    );
    await redis.call('config', 'set', 'maxmemory', 0);
    expect(await count(['n'], [])).toBe(1);
    await redis.call('replicaof', '127.0.0.1', (await redisWith()).port);
    await expect(connection.send((client) => client.set('a', 1))).rejects.toMatchObject(unavailable(/read-only/));
  });

  test('keep a script’s bug an ordinary error, without the arguments', async () => {
    const connection = await open((await redisWith()).url);
    const error = await connection
      .script('#!lua\nreturn nothing.here')([], ['private words'])
      .catch((thrown) => thrown);
    expect(error).toMatchObject({ name: 'ReplyError' });
    expect(JSON.stringify(error)).not.toContain('private words');
  });

  test('are not failed by a stall of this process', async () => {
    const connection = await open((await redisWith()).url);
    const id = connection.send((client) => client.client('ID'));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 4000);
    expect(await id).toBe(await connection.send((client) => client.client('ID')));
  });

  test('that were sent before closing are answered', async () => {
    const connection = await open((await redisWith()).url);
    const reply = connection.script<number>(COUNT)(['n'], []);
    await connection.close();
    expect(await reply).toBe(1);
    await expect(connection.send((client) => client.ping())).rejects.toMatchObject({ code: 'unavailable' });
  });
});

describe('batched scripts', () => {
  const PUSH = "#!lua\nlocal function run(job) return { redis.call('RPUSH', job[1], job[2]), job[2] } end";
  const pushOn = (connection: RedisConnection) =>
    connection.batched<[string, string], [number, string]>(PUSH, ([key]) => [key]);

  test('jobs share calls of bounded size, in order, and before a later command', async () => {
    const redis = await redisWith();
    const connection = await open(redis.url);
    const push = pushOn(connection);
    const pushed = Array.from({ length: 200 }, (_, i) => push(['list', `${i}`]));
    expect(await connection.send((client) => client.llen('list'))).toBe(200);
    expect(await Promise.all(pushed)).toEqual(pushed.map((_, i) => [i + 1, `${i}`]));
    const calls = (await redis.call<string>('info', 'commandstats')).matchAll(/cmdstat_eval(?:sha)?:calls=(\d+)/g);
    expect([...calls].reduce((sum, [, count]) => sum + Number(count), 0)).toBe(2);
  });

  test('neither a failed job nor odd text fails the others', async () => {
    const redis = await redisWith();
    const push = pushOn(await open(redis.url));
    await redis.call('set', 'text', '');
    const odd = '\0"\\ud800\n😀';
    expect(await Promise.allSettled([push(['list', '\ud800']), push(['text', 'a']), push(['list', odd])])).toEqual([
      { status: 'fulfilled', value: [1, '\ufffd'] },
      { status: 'rejected', reason: expect.objectContaining({ message: expect.stringMatching(/^WRONGTYPE/) }) },
      { status: 'fulfilled', value: [2, odd] },
    ]);
  });

  test('a job that finds nothing gives false, and long jobs are split over calls in order', async () => {
    const redis = await redisWith();
    const connection = await open(redis.url);
    expect(await connection.command('GET', 'nothing')).toBe(false);
    await redis.call('config', 'resetstat');
    const push = pushOn(connection);
    const pushed = await Promise.all(Array.from({ length: 12 }, () => push(['list', 'x'.repeat(60_000)])));
    expect(pushed.map(([length]) => length)).toEqual(pushed.map((_, i) => i + 1));
    expect(await redis.call<string>('info', 'commandstats')).toMatch(/cmdstat_evalsha:calls=2,/);
  });

  test('a full Redis refuses a batched write as unavailable, and answers the read beside it', async () => {
    const redis = await redisWith();
    const connection = await open(redis.url);
    await redis.call('set', 'text', 'kept');
    await redis.call('config', 'set', 'maxmemory', '1');
    const [written, read] = [connection.command('SADD', 'set', 'a'), connection.command('GET', 'text')];
    await expect(written).rejects.toMatchObject(unavailable(/full/));
    expect(await read).toBe('kept');
  });
});
