import { WebhookOutbox } from '@earshot/store/webhooks/outbox';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { useAdmin } from '../support/admin.ts';
import { until } from '../support/until.ts';
import { useWorld } from '../support/world.ts';
import { addWebhook, addWorker, useWorkers } from './support.ts';

const world = useWorld();
const admin = useAdmin(world);
useWorkers(world);

test('the backend hears once of each change of membership and role, whoever made it', async () => {
  const { endpoint } = await addWebhook(world, admin, { events: ['member.added', 'member.removed', 'member.role'] });
  const [a, b] = [await world.connect(0), await world.connect(1)];
  const { channel } = await a.ok({ op: 'createTeam' });
  await a.ok({ op: 'invite', channel, player: b.id });
  await b.ok({ op: 'accept', channel });
  for (const _ of [1, 2]) await admin.ok('PUT', `/v1/channels/${channel}/members/c`, { role: 'member' });
  await a.ok({ op: 'setRole', channel, player: b.id, role: 'moderator' });
  await b.ok({ op: 'kick', channel, player: 'c' });
  for (const _ of [1, 2]) await a.ok({ op: 'leave', channel });
  await admin.ok('DELETE', `/v1/channels/${channel}`);

  await until(() => endpoint.accepted.length === 8);
  const expectEvents = (type: string, ...events: object[]) =>
    expect(new Set(endpoint.received(type))).toEqual(new Set(events.map((event) => ({ channel, ...event }))));
  expectEvents(
    'member.added',
    { player: a.id, role: 'owner' },
    { player: b.id, role: 'member', actor: a.id },
    { player: 'c', role: 'member' },
  );
  expectEvents('member.role', { player: b.id, role: 'moderator', actor: a.id }, { player: b.id, role: 'owner' });
  expectEvents(
    'member.removed',
    { player: 'c', reason: 'kicked', actor: b.id },
    { player: a.id, reason: 'left' },
    { player: b.id, reason: 'deleted' },
  );
});

describe('a process that dies just after a change', () => {
  const world = useWorld({}, 0);
  const admin = useAdmin(world);

  test.each(['before', 'after'])('%s queuing its events loses none, and gives each one id', async (when) => {
    const { endpoint, counted } = await addWebhook(world, admin, {
      events: ['member.added', 'member.removed', 'member.role'],
    });
    const { store, close } = await world.addService(async () => ({ close: async () => {} }));
    const { push } = WebhookOutbox.prototype;
    let stuck = 0;
    const hang = vi.spyOn(WebhookOutbox.prototype, 'push').mockImplementation(async function (
      this: WebhookOutbox,
      ...args
    ) {
      if (when === 'after') await push.apply(this, args);
      stuck++;
      await new Promise(() => {});
    });
    onTestFinished(() => hang.mockRestore());
    const channel = world.unique('guild:g');
    const changes = [
      () => store.rosters.addAll(channel, ['ann', 'bob'], 'grant'),
      () => store.rosters.roles.set(channel, 'ann', 'owner'),
      () => store.rosters.remove(channel, 'bob', 'kicked', 'ann'),
      () => store.rosters.disband(channel),
    ];
    for (const [i, change] of changes.entries()) {
      change().catch(() => {});
      await until(() => stuck > i);
    }
    await close();
    hang.mockRestore();

    // Skips the waits until the journals and the worker's job are due.
    const unsent = world.store.keys.tagged('members:unsent');
    await world.redis.call('zunionstore', unsent, 1, unsent, 'weights', 0);
    await world.redis.call('del', 'earshot:{jobs:chores}:queue:de:members');
    await addWorker(world);
    await until(async () => (await world.redis.call('exists', unsent)) === 0);
    expect(await world.redis.call('keys', '*:events:*')).toEqual([]);
    const bodies = () => new Map(endpoint.accepted.map(({ headers, body }) => [headers['webhook-id'], body]));
    await counted({ waiting: 0 });
    const events = [...bodies().values()].map((body) => JSON.parse(body)).map(({ type, data }) => ({ type, ...data }));
    expect(new Set(events)).toEqual(
      new Set([
        { type: 'member.added', channel, player: 'ann', role: 'member' },
        { type: 'member.added', channel, player: 'bob', role: 'member' },
        { type: 'member.role', channel, player: 'ann', role: 'owner' },
        { type: 'member.removed', channel, player: 'bob', reason: 'kicked', actor: 'ann' },
        { type: 'member.removed', channel, player: 'ann', reason: 'deleted' },
      ]),
    );
  });
});
