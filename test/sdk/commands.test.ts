import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { COMMAND } from '../support/processes.ts';
import { startProxy } from '../support/proxy.ts';
import { until } from '../support/until.ts';
import { TOKEN_SECRET, token, useWorld } from '../support/world.ts';
import { urlOf } from './sessions.ts';

const world = useWorld();

function earshot(args: string[], input?: string, secret = TOKEN_SECRET) {
  const child = spawn(process.execPath, [COMMAND, ...args], { env: { EARSHOT_TOKEN_SECRET: secret } });
  onTestFinished(() => void child.kill());
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
  if (input !== undefined) child.stdin.end(input);
  return { child, output, done: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

describe('earshot chat', () => {
  const chat = (id: string, input?: string, ...more: string[]) =>
    earshot(['chat', id, '--url', urlOf(world.gateways[0]), ...more], input);

  test('carries out piped lines in order, as saved on any system, and exits', async () => {
    const scene = world.unique('default/');
    const bob = await world.connect(1, { scene, pos: [100, 0], claims: { name: 'Bob Two' } });
    const lines = [
      '\ufeff/shout far',
      'too far',
      '',
      '/move 90, 0',
      '//near',
      '/W "bob two" psst',
      `/w ${bob.id} by id`,
      '/world',
      'all',
    ];
    const { code, stdout } = await chat('alice', lines.join('\r\n'), '--scene', scene).done;
    expect(code).toBe(0);
    await bob.hears('all');
    expect([bob.texts('local'), bob.texts('whisper')]).toEqual([
      ['far', '/near'],
      ['psst', 'by id'],
    ]);
    expect(stdout.replace(/^\d\d:\d\d /gm, '').split('\n')).toEqual([
      '[shout] <alice> far',
      '[local] <alice> too far',
      '[local] <alice> /near',
      `[to ${bob.id}] <alice> psst`,
      `[to ${bob.id}] <alice> by id`,
      '[world] <alice> all',
      '',
    ]);
  });

  test('forms a team, and shows its members and history', async () => {
    const bob = await world.connect(1);
    const { child, output, done } = chat('leader');
    child.stdin.write(`/team invite ${bob.id}\n`);
    const { channel } = await bob.event({ type: 'invite' });
    await bob.ok({ op: 'accept', channel });
    await bob.say(channel, 'hello team');
    await until(() => output.stdout.includes('hello team'));
    child.stdin.end('/team leave the gate open\n/who team\n/history team\n');
    const { code, stdout } = await done;
    expect(code).toBe(0);
    expect(stdout).toContain(`leader (leader), ${bob.id}`);
    expect(stdout.match(/hello team/g)).toHaveLength(2);
    await bob.hears('leave the gate open');
  });

  test('lets nobody’s id, name or text act on the terminal', async () => {
    const evil = '\x1b]0;x\x07\x9b2J\r\n\u202e';
    const other = await world.connect(1, { id: `id${evil}`, claims: { name: `name${evil}` } });
    const { child, output, done } = chat('victim', undefined);
    child.stdin.write('/join lobby\n');
    await until(() => output.stderr.includes('You joined room:lobby'));
    await other.ok({ op: 'join', channel: 'room:lobby' });
    await other.ok({ op: 'whisper', to: 'victim', text: `text${evil}` });
    await until(() => output.stdout.includes('text'));
    child.stdin.end('/r back\n/who\n');
    const { stdout, stderr } = await done;
    expect(stdout).toContain('[to id]0;x2J ]');
    expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  });

  test('waits out the rate limit for piped lines, and names what fails', async () => {
    const gateway = await world.addGateway({ limits: { say: { burst: 1, perSecond: 10 } } });
    const { code, stdout, stderr } = await chat('piper', 'a\nb\n/dance\n/move up\nc\n', '--url', urlOf(gateway)).done;
    expect(stdout.match(/\w$/gm)).toEqual(['a', 'b', 'c']);
    expect(stderr).toMatch(/there is no \/dance.*a position is two or three numbers/s);
    expect(code).toBe(1);
  });

  test('works with a token that grants no scene', async () => {
    const args = ['chat', '--url', urlOf(world.gateways[0]), '--token', token({ sub: 'guest' })];
    expect(await earshot(args, 'hello\n').done).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('[world] <guest> hello'),
    });
  });

  test('says why it cannot connect', async () => {
    const closed = await startProxy(world.gateways[0].port);
    onTestFinished(() => closed.stop());
    closed.refuse();
    const unreachable = await chat('alice', '', '--url', urlOf(closed)).done;
    expect(unreachable).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: cannot reach ws:.*\n$/) });
    const refused = await earshot(['chat', 'alice', '--url', urlOf(world.gateways[0])], '', 'x'.repeat(32)).done;
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: bad token.*\n$/) });
  });
});

describe('earshot bench', () => {
  const small = ['--players', '40', '--seconds', '1', '--rate', '50'];

  test.for(['town', 'world', 'cell', 'border'])(
    'finds %s exact over two gateways and two processes',
    async (scenario) => {
      const urls = world.gateways.slice(0, 2).map(urlOf).join();
      const flags = ['--url', urls, '--processes', '2', '--hearers', '10', '--json'];
      const { code, stdout } = await earshot(['bench', scenario, ...small, ...flags]).done;
      const report = JSON.parse(stdout);
      expect(report).toMatchObject({ exact: true, gateways: 2, sent: 50, refusals: {}, sample: { lost: 0, stray: 0 } });
      if (scenario === 'world') expect(report.sample.expected).toBe(2000);
      else expect(report.sample.expected).toBeGreaterThan(100);
      expect(code).toBe(0);
    },
  );

  test('times and checks views, and notices a radius other than the one in its settings', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'earshot-bench-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    const gateways = await Promise.all([0, 1].map(() => world.addGateway({ scenes: { seen: { view: 50 } } })));
    const run = async (view: number) => {
      await writeFile(join(folder, 'earshot.yaml'), `scenes: { seen: { view: ${view} } }`);
      const flags = ['-c', join(folder, 'earshot.yaml'), '--scene', 'seen', '--url', gateways.map(urlOf).join()];
      return earshot(['bench', 'view', ...small, ...flags, '--hearers', '10', '--seed', `${view}`, '--json']).done;
    };
    const report = JSON.parse((await run(50)).stdout);
    expect(report).toMatchObject({
      exact: true,
      view: { missing: 0, wrong: 0, latencyMs: { p50: expect.any(Number) } },
    });
    expect(report.view.expected).toBeGreaterThan(100);
    const mismatched = await run(80);
    expect([mismatched.code, JSON.parse(mismatched.stdout).view.missing > 0]).toEqual([1, true]);
    expect((await run(0)).stderr).toContain('views are off: set scenes.seen.view');
  });

  test('reports refusals apart from loss, with the settings to raise', async () => {
    const limits = { say: { burst: 1, perSecond: 0.001 }, connect: { burst: 20, perSecond: 40 } };
    const { code, stdout } = await earshot([
      'bench',
      ...small,
      '--seed',
      '2',
      '--url',
      urlOf(await world.addGateway({ limits })),
    ]).done;
    expect(stdout).toMatch(/loss +0 of.*10 of 50 messages were refused as rate_limited.*raise limits\.say/s);
    expect(code).toBe(0);
  });

  test('says so when its secret is not the gateway’s', async () => {
    const { code, stderr } = await earshot(['bench', ...small, '--url', urlOf(world.gateways[0])], '', 'x'.repeat(32))
      .done;
    expect(stderr).toMatch(/error: a bot was refused: bad token.*EARSHOT_TOKEN_SECRET/);
    expect(code).toBe(1);
  });
});
