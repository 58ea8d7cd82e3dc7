import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { lockFolder } from './folder-lock.ts';

let folder: string;
beforeEach(() => {
  folder = mkdtempSync('/tmp/earshot-lock-');
});
afterEach(() => rmSync(folder, { recursive: true }));

/** A process that listens where a holder would, and never answers. */
async function silentHolder() {
  mkdirSync(join(folder, 'lock'), { recursive: true });
  const script = "require('net').createServer(() => console.log()).listen('lock/old', () => console.log())";
  const child = spawn(process.execPath, ['-e', script], { cwd: folder, timeout: 60_000 });
  await once(child.stdout, 'data');
  return child;
}

test('of many contenders for a dead holder’s lock, exactly one wins', async () => {
  for (let round = 0; round < 5; round++) {
    const dead = await silentHolder();
    dead.kill('SIGKILL');
    await once(dead, 'exit');
    const results = await Promise.all(Array.from({ length: 20 }, () => lockFolder(folder)));
    expect(results.filter((result) => 'holder' in result)).toEqual(
      Array(19).fill({ holder: `process ${process.pid}` }),
    );
    await results.find((result) => 'release' in result).release();
    expect(readdirSync(folder, { recursive: true })).toEqual(['lock']);
  }
});

test('a contender waits for a holder that is on its way out', async () => {
  const leaving = await silentHolder();
  const locking = lockFolder(folder);
  await once(leaving.stdout, 'data');
  expect(readdirSync(join(folder, 'lock'))).toEqual(['old']);
  leaving.kill('SIGKILL');
  const lock = await locking;
  expect(lock).toHaveProperty('fd');
  await lock.release();
});
