import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CellIndex } from './cell-index.ts';

const sorted = (index, count) => [...index.found.subarray(0, count)].sort((a, b) => a - b);

test('every query equals a full scan, through inserts, moves and removals', () => {
  const step = fc.record({
    handle: fc.nat(59),
    gone: fc.nat(5),
    at: fc.tuple(...[0, 1, 2].map(() => fc.integer({ min: -8, max: 8 }))),
    radius: fc.constantFrom(0, 1, 2, 5, 1e12, Infinity),
    height: fc.constantFrom(0, 3, Infinity),
  });
  const world = fc.record({
    cellSize: fc.constantFrom(1e-9, 0.001, 0.1, 1, 3, 50),
    unit: fc.constantFrom(0.1, 1, 25),
    origin: fc.constantFrom(0, 1e9, -1e9),
    steps: fc.array(step, { minLength: 100, maxLength: 200 }),
  });
  const holds = ({ cellSize, unit, origin, steps }) => {
    const index = new CellIndex(cellSize);
    const points = new Map();
    for (const { handle, gone, at, radius, height } of steps) {
      const [x, y, z] = at.map((value) => origin + value * unit);
      const r = radius * unit;
      const scan = (passes) =>
        [...points]
          .filter(([, p]) => passes(p[0] - x, p[1] - y, p[2] - z))
          .map(([key]) => key)
          .sort((a, b) => a - b);
      expect([
        sorted(index, index.cylinder(x, y, z, r, height)),
        sorted(index, index.sphere(x, y, z, r)),
        sorted(index, index.box(x, y, r, height)),
      ]).toEqual([
        scan((dx, dy, dz) => dx * dx + dy * dy <= r * r && Math.abs(dz) <= height),
        scan((dx, dy, dz) => dx * dx + dy * dy + dz * dz <= r * r),
        scan((dx, dy) => Math.abs(dx) <= r && Math.abs(dy) <= height),
      ]);
      if (gone === 0 && points.delete(handle)) index.remove(handle);
      else {
        index[points.has(handle) ? 'move' : 'insert'](handle, x, y, z);
        points.set(handle, [x, y, z]);
      }
    }
  };
  fc.assert(fc.property(world, holds), { seed: 1, numRuns: 120 });
});

test('cells exist only while occupied', () => {
  const index = new CellIndex(10);
  index.insert(0, 0, 0, 0);
  for (let x = 0; x < 100_000; x += 10) index.move(0, x, -x, 0);
  expect(index.cellCount).toBe(1);
  index.remove(0);
  expect([index.cellCount, index.size]).toEqual([0, 0]);
});

test('bad input is refused by name and changes nothing', () => {
  const index = new CellIndex(10);
  index.insert(3, 1, 2, 3);
  expect(() => index.move(3, 0, Number.NaN, 0)).toThrow('y must be a finite number');
  expect(() => index.move(3, null, 0, 0)).toThrow('x must be a finite number');
  expect(() => index.insert(3, 0, 0, 0)).toThrow('handle must be new');
  expect(() => index.remove(4)).toThrow('handle must be in the index, but is 4');
  expect(() => index.sphere(0, 0, 0, -1)).toThrow('radius');
  expect(sorted(index, index.sphere(1, 2, 3, 0))).toEqual([3]);
});

test('cells merge for wide ranges and split again for short ones, and answers stay the same', () => {
  const index = new CellIndex(1);
  for (let handle = 0; handle < 1600; handle++) index.insert(handle, handle % 40, Math.floor(handle / 40), 0);
  const repeat = (radius, times) => [...new Set(Array.from({ length: times }, () => index.sphere(20, 20, 0, radius)))];
  expect(repeat(15, 2000)).toEqual([709]);
  const merged = index.cellCount;
  expect(merged).toBeLessThan(200);
  expect(repeat(0, 50_000)).toEqual([1]);
  expect(index.cellCount).toBeGreaterThan(merged * 2);
});
