import { expect, test } from 'vitest';
import { cellOf, cellsPerArea } from './cells.ts';

test('a border belongs to the lower cell, and no cell is -0', () => {
  expect([0, 0.1, 16, 16.1, -0.1, -16, -16.1, -0].map((x) => cellOf(x, 16))).toEqual([0, 1, 1, 2, 0, -1, -1, 0]);
});

test.each([50, 3, 49, 0.1, 0.3, 2.5, 33.3, 0.007])('borders are exact with cells of %d', (size) => {
  const wrong = [];
  for (let cell = -3000; cell <= 3000; cell++) {
    const typed = Number((cell * size).toFixed(3));
    if (cellOf(typed, size) !== cell || cellOf(cell * size, size) !== cell) wrong.push(cell);
    if (cellOf(typed + 1e-9, size) !== cell + 1) wrong.push(cell);
  }
  expect(wrong).toEqual([]);
});

test('an area spans four reaches, and at least 256 units', () => {
  expect([cellsPerArea(50, 500), cellsPerArea(50, 150), cellsPerArea(50, 10), cellsPerArea(1000, 10)]).toEqual([
    40, 12, 6, 1,
  ]);
});
