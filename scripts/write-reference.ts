import { readFileSync, writeFileSync } from 'node:fs';
import { pages } from './files.ts';
import { withFreshTables } from './reference.ts';

for (const path of pages()) {
  const page = readFileSync(path, 'utf8');
  const fresh = withFreshTables(page);
  if (fresh === page) continue;
  writeFileSync(path, fresh);
  console.log(`Updated ${path}`);
}
