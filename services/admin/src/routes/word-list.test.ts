import { expect, test } from 'vitest';
import { readWordList } from './word-list.ts';

const WORDS = ['darn', 'son of a gun', 'scheiße'];

test.each([
  ['an entry a line', 'darn\nson of a gun\nscheiße\n'],
  ['Windows line ends, a byte order mark and no last break', '\ufeffdarn\r\nson of a gun\r\nscheiße'],
  ['comments, blanks, padding and repeats', '# Mild\n\n darn  # old\nson of\u00a0a  gun\n\n// German\nscheiße\ndarn\n'],
  ['a Markdown fence', '```csv\nword\ndarn\nson of a gun\nscheiße\n```'],
  ['bullets', '- darn\n* son of a gun\n3. scheiße'],
  ['one line with commas', 'darn, son of a gun, scheiße'],
  ['a comma after each', '"darn",\n"son of a gun",\n"scheiße",'],
  ['one column with a heading', 'Word\ndarn\nson of a gun\nscheiße'],
  ['a table', 'note,word\n"old, mild",darn\n"two\nlines",son of a gun\n,scheiße\n,'],
  ['a table with semicolons under a title', 'sep=;\nOur list;\n\nNote;Term\nold, mild;darn\n;son of a gun\n;scheiße'],
  ['a table with tabs and an empty first cell', 'note\tword\n\tdarn\na\tson of a gun\n\tscheiße'],
])('reads %s', (_, file) => {
  expect(readWordList(Buffer.from(file), {})).toEqual(WORDS);
});

test.each([
  [{ column: 'Wort' }, Buffer.from('Stufe;Wort\n1;darn\n2;son of a gun\n3;scheiße')],
  [{ column: 'word' }, Buffer.from('Our list\nWord\ndarn\nson of a gun\nscheiße')],
  [{ column: '2' }, Buffer.from('1,darn\n2,son of a gun\n3,scheiße')],
  [{ column: 'all' }, Buffer.from('darn, son of a gun\nscheiße')],
  [{ encoding: 'windows-1252' }, Buffer.from(WORDS.join('\n'), 'latin1')],
  [{ encoding: 'utf-16' }, Buffer.from(`\ufeff${WORDS.join('\n')}`, 'utf16le')],
])('reads a file with %j', (options, file) => {
  expect(readWordList(file, options)).toEqual(WORDS);
});

test('keeps entries that only look like markup', () => {
  const entries = ['#gold', '*smeg*', 'f***', 'a$$', "o'dear", '69', '6" nail'];
  expect(readWordList(Buffer.from(entries.join('\n')), {})).toEqual(entries);
  expect(readWordList(Buffer.from('darn,word,heck'), {})).toEqual(['darn', 'word', 'heck']);
});

test.each([
  [Buffer.from('darn,mild\nheck,mild'), 'line 1 has several cells ("darn", "mild")'],
  [Buffer.from('darn\n"heck\ndrat'), 'a quote on or after line 2'],
  [Buffer.from('darn\n"heck\ndrat"'), 'line 3 ends a quoted entry'],
  [Buffer.from('darn\n*\n'), 'line 2 is only "*"'],
  [Buffer.from(`darn\n${'x'.repeat(101)}`), 'line 2 has an entry of more than 100'],
  [Buffer.from('["darn"]'), 'this is JSON'],
  [Buffer.from('Our list\nword\ndarn'), 'line 2 may be a heading'],
  [Buffer.from('word,hits\ndarn,2\nTotal,2'), 'line 3 looks like a row of totals'],
  [Buffer.from('darn\n\x1b[32mheck'), 'line 2 holds a control character'],
  [Buffer.from('word,severity\n'), 'no words'],
  [Buffer.from('# nothing\n'), 'no words'],
  [Buffer.from('scheiße', 'latin1'), 'not text in utf-8'],
  [Buffer.from('darn', 'utf16le'), 'not text in utf-8'],
])('refuses a file that it would have to guess at: %#', (file, message) => {
  expect(() => readWordList(file, {})).toThrow(message);
});

test('reads an entry with a long run of blanks inside', () => {
  expect(readWordList(Buffer.from(`darn${' '.repeat(200_000)}it`), {})).toEqual(['darn it']);
});
