import { createAdmin } from '@earshot/client/admin';
import { expect, test } from 'vitest';
import { Timer } from '../bench/admin-timer.ts';
import { useAdmin } from '../support/admin.ts';
import { ADMIN_KEY, useWorld } from '../support/world.ts';

const world = useWorld({}, 0);
const admin = useAdmin(world);

test('the benchmark names the routes that it has not timed, and refuses to time an empty page', async () => {
  const timer = new Timer(createAdmin({ url: admin.url, key: ADMIN_KEY }), 1);
  const before = await timer.untimed(admin.url);
  expect(before).toEqual(expect.arrayContaining(['whoami', 'listReports', 'deleteWebhook']));
  await timer.time('whoami', () => ({}));
  await expect(timer.time('listReports', () => ({}))).rejects.toThrow('empty page');
  expect(await timer.untimed(admin.url)).toEqual(before.filter((operation) => operation !== 'whoami'));
});
