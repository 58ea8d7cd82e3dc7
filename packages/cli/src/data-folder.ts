import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure, systemCause } from './failure.ts';

/** Runs `work` once the data folder exists. A new one is closed to other users and ignored by git. */
export async function inDataFolder<Result>(dataDir: string, work: () => Promise<Result>): Promise<Result> {
  try {
    if (await mkdir(dataDir, { recursive: true, mode: 0o700 })) await writeFile(join(dataDir, '.gitignore'), '*\n');
    return await work();
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw new Failure(`cannot use the data folder ${dataDir}: ${systemCause(error)}. Choose another with --data-dir.`);
  }
}
