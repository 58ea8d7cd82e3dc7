import { execFileSync } from 'node:child_process';

/** Vitest's global set-up: builds once, so that tests can run the real command. */
export function setup(): void {
  execFileSync(process.execPath, ['--import', 'tsx', 'scripts/build.ts', '--no-types'], { stdio: 'inherit' });
}
