import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inDataFolder } from './data-folder.ts';
import { Failure } from './failure.ts';
import { readTextFile } from './text-file.ts';

/** Each is the name of a file in the data folder. */
export type DevSecret = 'token-secret' | 'admin-key';

export async function readDevSecret(dataDir: string, name: DevSecret): Promise<string | undefined> {
  const path = join(dataDir, name);
  if (!existsSync(path)) return undefined;
  const secret = (await readTextFile(path)).trim();
  if (secret.length < 32)
    throw new Failure(`${path} holds fewer than 32 characters. Delete it to have a new one made.`);
  return secret;
}

/** Creates the secret if there is none. The write is atomic, so two processes that race get the same secret. */
export function ensureDevSecret(dataDir: string, name: DevSecret): Promise<string> {
  return inDataFolder(dataDir, async () => {
    const path = join(dataDir, name);
    if (!existsSync(path)) {
      const draft = `${path}.${randomBytes(4).toString('hex')}`;
      // A backend may sign with the file's exact bytes. The admin key is shown in terminals, so it ends its line.
      const ending = name === 'admin-key' ? '\n' : '';
      await writeFile(draft, randomBytes(32).toString('hex') + ending, { mode: 0o600, flush: true });
      await link(draft, path).catch((error: unknown) => {
        if (!existsSync(path)) throw error;
      });
      await rm(draft);
    }
    return (await readDevSecret(dataDir, name))!;
  });
}
