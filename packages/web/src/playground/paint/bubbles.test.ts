import { expect, test } from 'vitest';
import { wrap } from './bubbles.ts';

const tenLetters = (line) => [...new Intl.Segmenter().segment(line)].length <= 10;

test.each([
  ['one two three four', ['one two', 'three four']],
  ['你好'.repeat(6), ['你好'.repeat(5), '你好']],
  ['👨‍👩‍👧'.repeat(11), ['👨‍👩‍👧'.repeat(10), '👨‍👩‍👧']],
  ['w'.repeat(500), ['w'.repeat(10), 'w'.repeat(10), `${'w'.repeat(10)}…`]],
])('a bubble breaks %#: at spaces, else between whole letters, and ends after three lines', (text, lines) => {
  expect(wrap(text, tenLetters)).toEqual(lines);
});
