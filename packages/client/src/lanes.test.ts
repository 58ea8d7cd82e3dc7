import { expect, test } from 'vitest';
import { Lanes, type Queued } from './lanes.ts';

type Named = Queued & { name: string };
const op = (name: string): Named => ({ name, lane: name[0]!, rank: 0 });
const names = (ops: Named[]): string => ops.map(({ name }) => name).join(' ');

test('ops leave in the order asked across lanes, and nothing behind a declined op is looked at', () => {
  const lanes = new Lanes<Named>();
  for (const name of ['a1', 'b1', 'c1', 'a2', 'b2', 'c2', 'b3']) lanes.add(op(name));
  lanes.addFirst([op('c0')]);
  const asked: Named[] = [];
  const taken = lanes.take((next) => asked.push(next) > 0 && next.name !== 'b2');
  expect(names(taken)).toBe('c0 a1 b1 c1 a2 c2');
  expect(names(asked)).not.toContain('b3');
  expect([names(lanes.all()), lanes.size]).toEqual(['b2 b3', 2]);
});
