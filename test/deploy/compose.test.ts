import { cpSync, existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { findRedisServer } from '../../packages/cli/src/redis-binary.ts';
import { earshot, playerAt, ROOT, Running, SECRETS, scratch, worldHistory } from '../command/processes.ts';
import { NOT_ROOT, withoutRedis } from '../package/checkout.ts';
import { freePort } from '../support/processes.ts';
import { findTool, runsSlowTests } from '../support/tools.ts';
import { buildImage } from './image.ts';

const compose = findTool('the tests of docker-compose.yml', 'docker-compose');
const VARIABLES = { ...SECRETS, REDIS_PASSWORD: 'redis-password' };

const config = (env) => new Running([compose, 'config'], { cwd: ROOT, env });

describe.skipIf(!compose)('docker-compose.yml', () => {
  test.each(Object.keys(VARIABLES))('has no default for %s', async (name) => {
    const { code, stderr } = await config({ ...VARIABLES, [name]: '' }).ended;
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(name) });
  });

  test('checks every service’s health, trusts only the balancer, and gives a secret only to its user', async () => {
    const { services } = parse(await config(VARIABLES).output());
    const those = (holds) =>
      Object.keys(services)
        .filter((name) => holds(services[name]))
        .sort();
    expect(those(({ healthcheck }) => healthcheck)).toEqual(['admin', 'balancer', 'gateway', 'redis', 'worker']);
    expect(those(({ ports }) => ports)).toEqual(['admin', 'balancer']);
    expect(JSON.stringify(services.admin.ports)).toContain('127.0.0.1');
    expect(those(({ environment }) => environment?.EARSHOT_ADMIN_KEY)).toEqual(['admin']);
    expect(those(({ environment }) => environment?.EARSHOT_TOKEN_SECRET)).toEqual(['gateway']);
    expect(services.gateway.environment.EARSHOT_TRUSTED_PROXIES).toBe(services.balancer.networks.default.ipv4_address);
  });

  test('mounts the folder of the settings file, so that a file that an editor replaces is still seen', async () => {
    const { services } = parse(await config(VARIABLES).output());
    for (const name of ['gateway', 'admin', 'worker']) {
      const { volumes, environment } = services[name];
      // Compose 1 prints a mount as a string, and Compose 2 as an object.
      const [source, target] = volumes[0].split?.(':') ?? [volumes[0].source, volumes[0].target];
      expect(target).toBe(dirname(environment.EARSHOT_CONFIG));
      expect(existsSync(join(source, basename(environment.EARSHOT_CONFIG)))).toBe(true);
    }
  });

  test('gives Redis a memory limit that can be changed, and never evicts', async () => {
    const command = async (env) => parse(await config(env).output()).services.redis.command.join(' ');
    expect(await command(VARIABLES)).toContain('--maxmemory 1gb --maxmemory-policy noeviction');
    expect(await command({ ...VARIABLES, REDIS_MAXMEMORY: '8gb' })).toContain('--maxmemory 8gb');
  });

  test.runIf(runsSlowTests('the tests that follow the Dockerfile'))(
    'its commands run from the image, pass their health checks, and lose nothing when all are killed',
    { timeout: 600_000 },
    async () => {
      const { services } = parse(await config(VARIABLES).output());
      const image = await buildImage();
      expect(image.user).toMatch(/^[1-9]\d*:/);
      const [data, server, { PATH }] = [scratch(), await findRedisServer(), withoutRedis()];
      const [redisPort, port, adminPort, metricsPort] = [
        await freePort(),
        await freePort(),
        await freePort(),
        await freePort(),
      ];
      const here = (text) =>
        text
          .replace('@redis:6379', `@127.0.0.1:${redisPort}`)
          .replace(':4700', `:${port}`)
          .replace(':4701', `:${adminPort}`)
          .replace(':4702', `:${metricsPort}`);
      const isHealthy = async (name) => {
        const { healthcheck, environment } = services[name];
        const check = healthcheck.test.slice(1).map(here);
        if (name === 'redis') check.splice(1, 0, '-p', `${redisPort}`);
        const env =
          name === 'redis' ? { ...server.env, PATH: `${process.env.PATH}:${join(server.command, '..')}` } : {};
        return (await new Running(check, { env: { ...env, ...environment } }).ended).code === 0;
      };

      async function up() {
        const redisArgs = [...services.redis.command.slice(1), '--bind', '127.0.0.1', '--port', `${redisPort}`];
        const running = [new Running([server.command, ...redisArgs], { cwd: data, env: server.env })];
        await running[0].prints(/Ready to accept/);
        for (const name of ['gateway', 'admin', 'worker']) {
          const { command, environment } = services[name];
          const env = {
            ...image.env,
            ...environment,
            PATH,
            EARSHOT_REDIS_URL: here(environment.EARSHOT_REDIS_URL),
            EARSHOT_CONFIG: settingsFile,
            EARSHOT_HOST: '127.0.0.1',
            EARSHOT_ADMIN_HOST: '127.0.0.1',
            EARSHOT_PORT: `${port}`,
            EARSHOT_ADMIN_PORT: `${adminPort}`,
            EARSHOT_METRICS_PORT: name === 'worker' ? `${metricsPort}` : '0',
          };
          running.push(new Running([...image.entrypoint, ...command], { cwd: image.cwd, env, ...NOT_ROOT }));
        }
        await Promise.all(running.slice(1).map((role) => role.ready()));
        return running;
      }
      const health = () => Promise.all(['redis', 'gateway', 'admin', 'worker'].map(isHealthy));
      const settingsFile = join(scratch(), 'earshot.yaml');
      cpSync(join(ROOT, 'deploy/earshot.yaml'), settingsFile);

      const running = await up();
      expect(await health()).toEqual([true, true, true, true]);
      const token = await earshot(['token', 'alice'], data, SECRETS).output();
      const alice = playerAt(port, token);
      await alice.say('world', 'remember me');
      await Promise.all(running.map((service) => service.stop('SIGKILL')));
      alice.close();
      expect(await health()).toEqual([false, false, false, false]);

      await up();
      expect(await worldHistory(playerAt(port, token))).toEqual(['remember me']);
    },
  );
});
