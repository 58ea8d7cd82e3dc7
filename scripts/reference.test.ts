import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { pages } from './files.ts';
import { withFreshTables } from './reference.ts';

test.each(pages())('the tables in %s match the schemas', (path) => {
  const page = readFileSync(path, 'utf8');
  expect(page, 'run `npm run docs`').toBe(withFreshTables(page));
});

test('an op’s row gives its fields, and marks the optional ones', () => {
  const page = withFreshTables('Before\n<!-- ops:connectionOps -->\nstale\n<!-- /ops:connectionOps -->\nAfter\n');
  expect(page).toMatch(/^Before\n.*\n\| Op \|[\s\S]*\| `hello` \| `token`, `resume\?`.* Signs in[\s\S]*-->\nAfter\n$/);
  expect(page).not.toContain('stale');
});

test('a marker that is not closed, or names no group, is an error', () => {
  expect(() => withFreshTables('<!-- ops:chatOps -->\n')).toThrow('no closing marker');
  expect(() => withFreshTables('<!-- ops:none -->\n<!-- /ops:none -->')).toThrow('no op group called none');
});
