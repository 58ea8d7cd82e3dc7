import { existsSync, readdirSync } from 'node:fs';

/** The files below a folder whose names match, as sorted paths with forward slashes. */
export function filesIn(folder: string, pattern: RegExp): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => `${folder}/${name.replaceAll('\\', '/')}`)
    .filter((path) => pattern.test(path))
    .sort();
}

/** Every page of the manual. */
export function pages(): string[] {
  return ['README.md', ...filesIn('docs', /\.md$/)].filter((path) => existsSync(path));
}
