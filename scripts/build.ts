// Builds dist/. `--no-types` leaves the declarations as they are, which is quicker.
// It prints nothing on stdout, which `npm pack --json` needs, and it replaces files without emptying dist/ first,
// so a running `earshot dev` keeps working.
import { chmod, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { build, type InputOptions } from 'rolldown';
import manifest from '../package.json' with { type: 'json' };
import { buildDeclarations } from './declarations.ts';

/** These load as hundreds of small files, which would slow every start, so they are bundled. */
const BUNDLED = ['typebox', '@fastify/type-provider-typebox'];
const dependencies = Object.keys(manifest.dependencies);

/** Rolldown keeps top-level constants as `const`, which V8 compiles into the hot loops. esbuild makes them variables. */
async function bundle(dir: string, input: Record<string, string>, options: InputOptions): Promise<void> {
  const { output } = await build({ input, transform: { target: 'es2022' }, ...options, output: { dir } });
  for (const name of await readdir(dir)) {
    if (!output.some(({ fileName }) => fileName === name)) await rm(join(dir, name), { force: true });
  }
}

/** Leaves these packages, and the modules within them, to be imported at run time. */
function forNode(external: string[]): InputOptions {
  return { platform: 'node', external: (id) => external.some((name) => id === name || id.startsWith(`${name}/`)) };
}

const { values } = parseArgs({ options: { 'no-types': { type: 'boolean' } } });
process.chdir(join(import.meta.dirname, '..'));

await Promise.all([
  bundle(
    'dist/cli',
    {
      earshot: 'packages/cli/src/earshot.ts',
      'gateway-child': 'packages/cli/src/gateways/child.ts',
      'parse-worker': 'packages/cli/src/settings/parse-worker.ts',
    },
    forNode(dependencies.filter((name) => !BUNDLED.includes(name))),
  ),
  bundle(
    'dist/lib',
    {
      aoi: 'packages/aoi/src/index.ts',
      protocol: 'packages/protocol/src/index.ts',
      client: 'packages/client/src/node.ts',
      server: 'packages/client/src/server/index.ts',
      admin: 'packages/client/src/admin/index.ts',
    },
    forNode(dependencies),
  ),
  // One file with no imports, so that a page can load it without a bundler.
  bundle('dist/browser', { client: 'packages/client/src/index.ts' }, { platform: 'browser' }),
  import('../packages/web/build.ts'),
  !values['no-types'] && buildDeclarations('dist/types'),
]);
await chmod(manifest.bin.earshot, 0o755);
