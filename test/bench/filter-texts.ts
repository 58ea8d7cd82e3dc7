// Counts what the word filter catches in ordinary text. docs/performance/filter.md says how to fill the folder.
//   npx tsx test/bench/filter-texts.ts <folder>
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { WordFilter } from '../../services/gateway/src/moderation/word-filter.ts';

/** A line counts if it has at least `fewest` of the language's `letters`. */
const TEXTS = [
  { language: 'de', path: 'wngerman/usr/share/dict', letters: /./gu, fewest: 1 },
  { language: 'fr', path: 'wfrench/usr/share/dict', letters: /./gu, fewest: 1 },
  { language: 'zh', path: 'fortunes-zh/usr/share/games', letters: /\p{sc=Han}/gu, fewest: 5 },
  { language: 'ja', path: 'manpages-ja/usr/share/man', letters: /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]/gu, fewest: 5 },
  { language: 'ru', path: 'fortunes-ru/usr/share/games', letters: /\p{sc=Cyrillic}/gu, fewest: 10 },
  { language: 'tr', path: 'manpages-tr/usr/share/man', letters: /[çğıöşü]/gu, fewest: 1 },
];

const folder = process.argv[2];
if (!folder) throw new Error('name the folder that holds the unpacked packages');

function linesIn(path: string): string[] {
  const files = readdirSync(path, { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isFile() && !entry.name.endsWith('.dat'),
  );
  return files.flatMap(({ parentPath, name }) => {
    const bytes = readFileSync(join(parentPath, name));
    return (name.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString().split('\n');
  });
}

/** How many lines are caught, and the catch that is first in the most of them. */
function countCaught(lines: string[], listPath: string): string {
  const words: string[] = JSON.parse(readFileSync(listPath, 'utf8'));
  const filter = new WordFilter({ words, allow: [], reject: [], report: [], action: 'mask' });
  const caught = lines.flatMap((line) => filter.trial(line).caught.slice(0, 1));
  const countOf = (word: string): number => caught.filter((other) => other === word).length;
  const [commonest = ''] = [...new Set(caught)].sort((a, b) => countOf(b) - countOf(a));
  return `${caught.length}, of which ${countOf(commonest)} for ${commonest}`;
}

console.table(
  TEXTS.map(({ language, path, letters, fewest }) => {
    const lines = [...new Set(linesIn(join(folder, path)))].filter(
      (line) => (line.match(letters)?.length ?? 0) >= fewest,
    );
    const [english, own] = ['en', language].map((list) => countCaught(lines, join(folder, `package/${list}.json`)));
    return { language, lines: lines.length, english, own };
  }),
);
