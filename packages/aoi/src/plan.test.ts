import { expect, test } from 'vitest';
import { cellOf } from './cells.ts';
import { planWorld } from './plan.ts';

const TEXTBOOK = {
  map: 86_400,
  height: 86_400,
  cellSize: 50,
  range: 500,
  view: 0,
  viewLimit: 200,
  players: 100_000,
  gateways: 20,
  messageRate: 0.1,
  moveRate: 5,
  textBytes: 40,
};

test('the textbook world has the textbook’s table', () => {
  const { table2d, table3d, areas } = planWorld(TEXTBOOK);
  expect(table2d.cells).toBe(2_985_984);
  expect(table2d.neighboursPerCell).toBeCloseTo(314.16, 2);
  expect(table2d.idBytes / 2 ** 20).toBeCloseTo(11.39, 2);
  expect(table2d.tableBytes / 2 ** 30).toBeCloseTo(1.75, 2);
  expect([table3d.cells, Math.round(table3d.neighboursPerCell)]).toEqual([1728 ** 3, 4189]);
  expect(areas).toEqual({ cellsPerSide: 40, side: 2000, count: 44 * 44 });
});

test.each([
  { map: 40_000, range: 500, players: 1500, gateways: 10 },
  { map: 1000, range: 300, players: 600, gateways: 2 },
  { map: 100, range: 110, players: 300, gateways: 1 },
])('averages match players placed at random: %o', (world) => {
  const { chat, perGateway, areas } = planWorld({ ...TEXTBOOK, ...world });
  let state = 9;
  const anywhere = () => {
    state = (state * 48271) % 2147483647;
    return (state / 2147483647) * world.map;
  };
  const players = Array.from({ length: world.players }, () => [anywhere(), anywhere()]);
  let pairs = -players.length;
  for (const [x, y] of players)
    for (const other of players) pairs += +(Math.hypot(other[0] - x, other[1] - y) <= world.range);
  const ahead = Math.ceil((1.25 * world.range) / 50) * 50;
  const [cells, subscribed] = [new Set(), new Set()];
  for (const [index, [x, y]] of players.entries()) {
    const gateway = index % world.gateways;
    cells.add(`${gateway} ${cellOf(x, 50)} ${cellOf(y, 50)}`);
    const around = (at) => [-ahead, ahead].map((by) => Math.min(world.map, Math.max(1, at + by)));
    for (const ax of around(x)) {
      for (const ay of around(y)) subscribed.add(`${gateway} ${cellOf(ax, areas.side)} ${cellOf(ay, areas.side)}`);
    }
  }
  const ratios = [
    chat.recipients / (pairs / players.length),
    perGateway.occupiedCells / (cells.size / world.gateways),
    perGateway.subscriptions / (subscribed.size / world.gateways),
  ];
  expect(ratios).toEqual([expect.closeTo(1, 0.7), expect.closeTo(1, 1), expect.closeTo(1, 1)]);
});

test('in a room where all hear all, traffic is exact, and views stop at their limit and their tick', () => {
  const room = { map: 10, range: 50, view: 50, players: 1000, gateways: 4, messageRate: 1, moveRate: 60 };
  expect(planWorld({ ...TEXTBOOK, ...room })).toMatchObject({
    table2d: { cells: 1, neighboursPerCell: 1 },
    redis: { publishesPerSecond: 1000, copiesPerSecond: 4000 },
    chat: { recipients: 999, deliveriesPerSecond: 1e6, bytesPerSecond: 170e6 },
    views: { recipients: 200, deliveriesPerSecond: 2e6 },
  });
});

test('the recommended cell is a round number, smaller in a denser world and never wider than the range', () => {
  const recommend = (world) => planWorld({ ...TEXTBOOK, ...world }).recommendedCellSize;
  expect([recommend({}), recommend({ map: 2000 }), recommend({ range: 30 }), recommend({ range: 0.3 })]).toEqual([
    500, 100, 25, 0.25,
  ]);
});

test.each([
  ['map', 0],
  ['range', Number.NaN],
  ['players', 1.5],
  ['gateways', 0],
  ['moveRate', -1],
  ['cellSize', 1e-300],
])('%s = %d is refused by name', (name, value) => {
  expect(() => planWorld({ ...TEXTBOOK, [name]: value })).toThrow(`${name} must be`);
});
