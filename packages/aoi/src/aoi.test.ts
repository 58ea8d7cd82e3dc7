import { describe, expect, test } from 'vitest';
import { createAoi, STRATEGIES } from './index.ts';

const EXACT = ['scan', 'grid', 'cross-list', 'sorted-axes'];
const ascending = (handles) => [...handles].sort((a, b) => a - b);
const events = (aoi) => {
  const { enter, leave } = aoi.tick();
  return { enter: [...enter], leave: [...leave] };
};
const NOTHING = { enter: [], leave: [] };

describe.each(STRATEGIES)('%s', (strategy) => {
  test('bad values and stale handles are refused by name, and leave the index whole', () => {
    const aoi = createAoi({ strategy });
    const [wolf, gone, deer] = [0, 1, 2].map((x) => aoi.add({ x: x + 1, y: 1, view: x === 0 ? 20 : 0 }));
    aoi.remove(gone);
    aoi.inCircle(wolf, 1);
    for (const bad of [Number.NaN, Infinity, null, '1,5', '1', 1e300]) {
      expect(() => aoi.move(deer, bad, 0)).toThrow(/^x must be a finite number/);
      expect(() => aoi.teleport(deer, 900, 900, bad)).toThrow(/^z must be/);
      expect(() => aoi.add({ x: 0, y: bad })).toThrow(/^y must be/);
      expect(() => aoi.add({ x: 0, y: 0, view: bad })).toThrow(/^view must be/);
      expect(() => aoi.update(deer, { hidden: true, viewDepth: bad })).toThrow(/^viewDepth must be/);
      expect(() => aoi.inCircle(wolf, bad)).toThrow(/^radius must be/);
    }
    expect(() => aoi.update(wolf, { view: 0, sees: 'player' })).toThrow(
      'sees must be an array of strings, but is "player"',
    );
    expect(() => aoi.add({ x: 0, y: 0, kind: 3 })).toThrow('kind must be a string, but is 3');
    for (const stale of [gone, 99, -1, 0.5, undefined, '0']) {
      for (const method of ['move', 'teleport', 'remove', 'watching', 'watchers', 'movers', 'witnesses', 'inCircle']) {
        expect(() => aoi[method](stale, 1, 1)).toThrow(/^handle must be/);
      }
    }
    expect([aoi.size, events(aoi), aoi.inCircle(wolf, 2)]).toEqual([2, { enter: [wolf, deer], leave: [] }, [deer]]);
  });

  test('a removed handle is reused only after the tick that reports its leaves', () => {
    const aoi = createAoi({ strategy });
    const [wolf, deer] = [aoi.add({ x: 1, y: 1, view: 20 }), aoi.add({ x: 2, y: 2 })];
    aoi.tick();
    aoi.remove(deer);
    const hare = aoi.add({ x: 3, y: 3 });
    expect(events(aoi)).toEqual({ enter: [wolf, hare], leave: [wolf, deer] });
    expect([hare, aoi.add({ x: 0, y: 0 })]).toEqual([2, deer]);
  });

  test('what is undone before the tick makes no event', () => {
    const aoi = createAoi({ strategy });
    const [wolf, deer] = [aoi.add({ x: 1, y: 1, view: 20 }), aoi.add({ x: 2, y: 2 })];
    aoi.tick();
    aoi.remove(aoi.add({ x: 1, y: 1, view: 20 }));
    aoi.move(deer, 5000, 5000);
    aoi.move(deer, 2, 2);
    aoi.update(deer, { hidden: true });
    aoi.update(deer, { hidden: false });
    expect([events(aoi), aoi.movers(wolf)]).toEqual([NOTHING, []]);
  });

  test('a crowd on one point comes and goes in full, and the scene works on after it', () => {
    const aoi = createAoi({ strategy });
    const crowd = Array.from({ length: 400 }, () => aoi.add({ x: -7, y: -7, view: 5 }));
    expect(aoi.tick().enter.length).toBe(400 * 399 * 2);
    expect(aoi.watchers(0).length).toBe(399);
    for (const handle of crowd.slice(2)) aoi.remove(handle);
    expect(aoi.tick().leave.length).toBe((400 * 399 - 2) * 2);
    for (let tick = 0; tick < 100; tick++) {
      aoi.move(0, -7, -7 - (tick % 2));
      aoi.tick();
    }
    expect([aoi.watching(0), aoi.watchers(0), aoi.movers(1), aoi.witnesses(0)]).toEqual([[1], [1], [0], [1]]);
    expect(aoi.tick().leave.buffer.byteLength).toBeLessThan(20_000);
  });
});

describe.each(EXACT)('%s', (strategy) => {
  test('a target enters at the view and leaves only beyond the margin', () => {
    const aoi = createAoi({ strategy, margin: 0.25 });
    const [wolf, deer] = [aoi.add({ x: 0, y: 0, view: 20 }), aoi.add({ x: 99, y: 0 })];
    const inView = [20.01, 20, 25, 25.01, 22].map((x) => {
      aoi.move(deer, x, 0);
      aoi.tick();
      return aoi.watching(wolf).length;
    });
    expect(inView).toEqual([0, 1, 1, 0, 0]);
  });

  test('speed widens the margin until the runner stops, and a teleport does not', () => {
    const aoi = createAoi({ strategy, speedMargin: 2 });
    const [wolf, runner, mage] = [
      aoi.add({ x: 0, y: 0, view: 20 }),
      aoi.add({ x: 19, y: 0 }),
      aoi.add({ x: 19, y: 0 }),
    ];
    aoi.tick();
    aoi.move(runner, 24, 0);
    aoi.teleport(mage, 24, 0);
    expect([events(aoi).leave, events(aoi).leave]).toEqual([
      [wolf, mage],
      [wolf, runner],
    ]);
  });

  test('a full view does not flicker, and gives way to one who is clearly nearer', () => {
    const aoi = createAoi({ strategy, limit: 1 });
    const [wolf, held, rival] = [aoi.add({ x: 0, y: 0, view: 20 }), aoi.add({ x: 10, y: 0 }), aoi.add({ x: 11, y: 0 })];
    aoi.tick();
    aoi.move(rival, 8, 0);
    expect(events(aoi)).toEqual(NOTHING);
    aoi.move(rival, 7.9, 0);
    expect(events(aoi)).toEqual({ enter: [wolf, rival], leave: [wolf, held] });
  });
});

test('a misspelt option or strategy is refused, with the choices', () => {
  expect(() => createAoi({ strategy: 'quadtree' })).toThrow(/one of everyone, scan, .*but is "quadtree"/);
  expect(() => createAoi({ cellsize: 10 })).toThrow(/cellSize.*but is "cellsize"/);
  expect(() => createAoi({ margin: -0.1 })).toThrow('margin must be');
});

test.each(['circle', 'sphere'])('queries equal a full scan, with no tick, when views are a %s', (shape) => {
  const aoi = createAoi({ shape, cellSize: 4 });
  const all = new Map();
  let state = 5;
  const below = (bound) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
  const anywhere = () => ({ x: below(41) - 20, y: below(41) - 20, z: below(9) });
  for (let step = 0; step < 400; step++) {
    const entity = { ...anywhere(), kind: ['wolf', 'deer'][below(2)], hidden: below(8) === 0 };
    all.set(aoi.add(entity), entity);
    const [moved, removed] = [0, 1].map(() => [...all.keys()][below(all.size)]);
    const { x, y, z } = Object.assign(all.get(moved), below(30) ? anywhere() : { x: 1e9 });
    aoi.move(moved, x, y, z);
    if (removed !== moved && below(2) && all.delete(removed)) aoi.remove(removed);
    if (below(9) === 0) aoi.tick();
    if (step < 20) continue;

    const center = below(2) ? moved : anywhere();
    const at = all.get(center) ?? center;
    const [radius, count] = [below(16), below(12)];
    const filter = { kinds: [undefined, ['wolf'], []][below(3)], includeHidden: below(2) === 0 };
    const others = [...all]
      .filter(
        ([handle, { kind, hidden }]) =>
          handle !== center && (filter.includeHidden || !hidden) && (filter.kinds?.includes(kind) ?? true),
      )
      .map(([handle, other]) => ({ handle, dx: other.x - at.x, dy: other.y - at.y, dz: other.z - at.z }));
    const ground = ({ dx, dy }) => dx * dx + dy * dy;
    const space = (other) => ground(other) + other.dz * other.dz;
    const apart = shape === 'sphere' ? space : ground;
    others.sort((a, b) => apart(a) - apart(b) || a.handle - b.handle);
    const where = (passes) => others.filter(passes).map(({ handle }) => handle);
    expect([
      ascending(aoi.inCircle(center, radius, filter)),
      ascending(aoi.inSphere(center, radius, filter)),
      ascending(aoi.inRectangle(center, radius, 10, filter)),
      aoi.nearest(center, count, filter),
      aoi.nearest(center, count, { ...filter, radius }),
    ]).toEqual([
      ascending(where((other) => ground(other) <= radius ** 2)),
      ascending(where((other) => space(other) <= radius ** 2)),
      ascending(where(({ dx, dy }) => Math.abs(dx) <= radius / 2 && Math.abs(dy) <= 5)),
      where(() => true).slice(0, count),
      where((other) => apart(other) <= radius ** 2).slice(0, count),
    ]);
  }
});
