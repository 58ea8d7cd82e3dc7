import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT, scratch } from '../command/processes.ts';

/** Spawn options for a user other than root. */
export const NOT_ROOT: { uid?: number; gid?: number } = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

/** A new git repository that holds the files of this working tree, with nothing installed or built. */
export function freshClone(): string {
  const folder = scratch();
  const git = (cwd: string, ...args: string[]): string => execFileSync('git', args, { cwd, encoding: 'utf8' });
  for (const file of git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file));
  }
  git(folder, 'init', '--quiet');
  git(folder, 'add', '--all');
  git(folder, '-c', 'user.name=test', '-c', 'user.email=test@localhost', 'commit', '--quiet', '--message=test');
  return folder;
}

/** An environment with an empty cache, and every program of this machine but Redis and Valkey. */
export function withoutRedis(): { PATH: string; XDG_CACHE_HOME: string } {
  const [bin, cache] = [join(scratch(), 'bin'), scratch()];
  mkdirSync(bin);
  // A copy, since the original may be in a home folder that other users cannot enter.
  cpSync(process.execPath, join(bin, 'node'));
  const seen = new Set(['node', 'redis-server', 'valkey-server']);
  for (const folder of process.env
    .PATH!.split(delimiter)
    .filter((path) => existsSync(path) && !path.includes('node_modules'))) {
    for (const name of readdirSync(folder).filter((name) => !seen.has(name))) {
      seen.add(name);
      symlinkSync(join(folder, name), join(bin, name));
    }
  }
  return { PATH: bin, XDG_CACHE_HOME: cache };
}
