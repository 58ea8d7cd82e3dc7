import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

const plan = (...flags) => spawnSync(process.execPath, ['dist/cli/earshot.js', 'plan', ...flags], { encoding: 'utf8' });

test('prints the textbook’s figures for the textbook’s world', () => {
  const { stdout, status } = plan('--map', '86,400', '--cell-size', '50', '--range', '500');
  expect(status).toBe(0);
  expect(stdout).toMatch(/Cells +2,985,984 .*\n.* 314\.16 .*\n.* 11\.39 MiB .*\n.* 1\.75 GiB /);
});

test('--json gives the inputs and the results', () => {
  const { stdout } = plan('--map', '100', '--view', '200', '--players', '11', '--gateways', '1', '--json');
  expect(JSON.parse(stdout)).toMatchObject({
    input: { map: 100, height: 100, players: 11 },
    table3d: { cells: 8 },
    views: { recipients: 10, deliveriesPerSecond: 550 },
  });
});

test.each([
  ['--range', '1,5', '--range'],
  ['--range', '500m', 'no unit'],
  ['--cell-size', '0', 'above 0'],
  ['--players', '2.5', 'whole number'],
  ['--map', '1e999', 'map must be a finite number'],
])('%s %s is refused in a few words', (flag, value, cause) => {
  const { stdout, stderr, status } = plan(flag, value);
  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toContain(cause);
  expect(stderr).not.toContain('    at ');
});
