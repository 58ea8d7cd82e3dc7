import { execFile } from 'node:child_process';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';

const require = createRequire(import.meta.url);
export const TSC: string = join(dirname(require.resolve('typescript/package.json')), 'bin/tsc');

/** Emits the declarations of the public packages. Users have no workspaces, so imports of them become relative. */
export async function buildDeclarations(outdir: string): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  await promisify(execFile)(process.execPath, [TSC, '-p', 'tsconfig.types.json', '--outDir', outdir]).catch(
    (error: { stdout: string }) => {
      throw new Error(`tsc could not emit the declarations:\n${error.stdout}`);
    },
  );
  for (const name of await readdir(outdir, { recursive: true })) {
    if (!name.endsWith('.d.ts')) continue;
    const declarations = (await readFile(join(outdir, name), 'utf8'))
      .replace(/(?<=['"])@earshot\/[\w/-]+(?=['"])/g, (workspace) => {
        return `./${relative(dirname(name), require.resolve(workspace)).replaceAll('\\', '/')}`;
      })
      .replace(/(?<=['"]\.\.?\/[\w./-]+)\.ts(?=['"])/g, '.js');
    await writeFile(join(outdir, name), declarations);
  }
}
