import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { breachesIn } from './boundaries.ts';
import { filesIn } from './files.ts';

test('imports point one way, only cli reads the environment, and only store speaks to Redis', () => {
  const sources = ['packages', 'services'].flatMap((folder) => filesIn(folder, /^\w+\/\w+\/src\/.*(?<!\.test)\.tsx?$/));
  const breaches = sources.flatMap((path) =>
    breachesIn(path, readFileSync(path, 'utf8')).map((breach) => `${path} ${breach}`),
  );
  expect(sources).toContain('packages/cli/src/earshot.ts');
  expect(breaches).toEqual([]);
});

test.each([
  ['services/gateway/src/a.ts', "import { startAdmin } from '@earshot/admin';", 'gateway may not depend on admin'],
  ['packages/store/src/a.ts', "import type {\n  A,\n} from '@earshot/gateway';", 'store may not depend on gateway'],
  ['packages/protocol/src/a.ts', "export * from '../../store/src/index.ts';", 'imported by its name'],
  ['packages/cli/src/a.ts', "const redis = await import('ioredis');", 'only store speaks to Redis'],
  ['services/worker/src/a.ts', "import 'bullmq';", 'only store speaks to Redis'],
  ['packages/aoi/src/a.ts', "import { readFile } from 'node:fs';", 'aoi has no dependencies'],
  ['services/admin/src/a.ts', 'const key = process.env.KEY;', 'reads the environment'],
])('%s may not hold %j', (path, source, breach) => {
  expect(breachesIn(path, source)).toEqual([expect.stringContaining(breach)]);
});
