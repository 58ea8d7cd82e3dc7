import { expect, test } from 'vitest';
import { useWorld } from '../../../test/support/world.ts';

const world = useWorld({}, 0);

test('changes made at once all hold, and none brings a deleted row back', async () => {
  const table = world.store.table<Record<string, boolean>>('rows');
  expect([await table.insert('row', {}), await table.insert('row', { late: true })]).toEqual([true, false]);
  await Promise.all(['a', 'b', 'c'].map((field) => table.update('row', (row) => ({ ...row, [field]: true }))));
  expect(await table.get('row')).toEqual({ a: true, b: true, c: true });
  expect(await Promise.all([table.update('row', (row) => row), table.delete('row')])).toEqual([undefined, true]);
  expect([await table.all(), await table.delete('row')]).toEqual([new Map(), false]);
});
