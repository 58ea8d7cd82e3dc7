import fc from 'fast-check';
import { expect, test } from 'vitest';
import { groundDistance } from '../point.ts';
import { EXTENT, HOUSES, OBSTACLES, TOWER } from '../town.ts';
import { Walker } from './walker.ts';

function run(walker, seconds, eachFrame = () => {}) {
  for (let frame = 0; frame < seconds * 30; frame++) {
    walker.advance(1 / 30);
    eachFrame();
  }
}

test('whatever is pressed or clicked, it stays on the map, out of obstacles, and on the ground outside the tower', () => {
  const axis = fc.integer({ min: -1, max: 1 });
  const metres = fc.integer({ min: -300, max: 300 });
  const order = fc.oneof(
    fc.record({ heading: fc.record({ x: axis, y: axis }) }),
    fc.record({ goal: fc.record({ x: metres, y: metres }) }),
    fc.record({ floor: fc.integer({ min: -1, max: 4 }) }),
  );
  const property = fc.property(fc.array(fc.tuple(order, fc.integer({ min: 1, max: 6 }))), (orders) => {
    const walker = new Walker({ x: 10, y: 10, z: 0 });
    const { at } = walker;
    let isSound = true;
    for (const [{ heading = { x: 0, y: 0 }, goal, floor }, seconds] of orders) {
      walker.heading = heading;
      if (goal) walker.walkTo(goal);
      if (floor !== undefined) walker.climbTo(floor);
      run(walker, seconds, () => {
        isSound &&= Math.abs(at.x) <= EXTENT.x && Math.abs(at.y) <= EXTENT.y && at.z >= 0 && at.z <= 24;
        isSound &&= OBSTACLES.every((obstacle) => groundDistance(at, obstacle) > obstacle.radius);
        isSound &&= at.z === 0 || groundDistance(at, TOWER) <= TOWER.radius;
      });
    }
    expect(isSound).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a click behind a house goes round it', () => {
  const { x, y } = HOUSES[0];
  const walker = new Walker({ x: x - 30, y: y + 1, z: 0 });
  walker.walkTo({ x: x + 30, y });
  run(walker, 10);
  expect(walker.at).toEqual({ x: x + 30, y, z: 0 });
});

test('a click outside the tower comes down first, and then gets there', () => {
  const walker = new Walker({ x: TOWER.x, y: TOWER.y, z: 24 });
  walker.walkTo({ x: 0, y: 0 });
  run(walker, 10);
  expect(walker.at).toEqual({ x: 0, y: 0, z: 0 });
});
