import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test.each([
  ['--players', '2.5', 'whole number'],
  ['--players', '2,000,000', 'from 1 to 1000000'],
  ['--seconds', '10s', 'no unit'],
  ['--url', '', 'at least one gateway'],
])('%s "%s" is refused before any bot connects', (flag, value, cause) => {
  const env = { ...process.env, EARSHOT_TOKEN_SECRET: 'x'.repeat(32) };
  const args = ['dist/cli/earshot.js', 'bench', flag, value];
  const { stdout, stderr, status } = spawnSync(process.execPath, args, { encoding: 'utf8', env });
  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toContain(cause);
});
