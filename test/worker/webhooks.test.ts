import type { ServerResponse } from 'node:http';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { useAdmin } from '../support/admin.ts';
import { until } from '../support/until.ts';
import { useWorld } from '../support/world.ts';
import { addWebhook, gatewaysUpToDate, keysHolding, useWorkers } from './support.ts';

const world = useWorld();
const admin = useAdmin(world);
useWorkers(world, 2);
const messages = { events: ['message.sent'] };

test('a player’s coming and going is signed and sent once, and a game server’s is not sent', async () => {
  const { endpoint, secret, counted } = await addWebhook(world, admin, {
    events: ['player.connected', 'player.disconnected'],
  });
  await (await world.connect(0, { claims: { role: 'server' } })).leave();
  const player = await world.connect(1, { claims: { name: 'Ann "A"' } });
  await player.leave();
  await until(() => endpoint.received('player.disconnected').length > 0);
  await counted({ waiting: 0 });
  const data = { player: player.id, name: 'Ann "A"', connection: expect.any(Number) };
  expect(endpoint.received('player.connected')).toEqual([data]);
  expect(endpoint.received('player.disconnected')).toEqual(endpoint.received('player.connected'));
  for (const { body, headers, event } of endpoint.calls)
    expect(new Webhook(secret).verify(body, headers)).toEqual(event);
});

test('messages and whispers are separate events, and carry what players were sent', async () => {
  const open = await addWebhook(world, admin, messages);
  const whispers = await addWebhook(world, admin, { events: ['whisper.sent'] });
  const [a, b] = [await world.connect(0, { pos: [0, 0] }), await world.connect(1, { pos: [0, 0] })];
  await a.ok({ op: 'whisper', to: b.id, text: 'private' });
  await a.say('world', '"channel":"whisper" 你好', { data: { channel: 'whisper' } });
  await a.say('local', 'near');
  await until(() => open.endpoint.accepted.length === 2 && whispers.endpoint.accepted.length === 1);
  expect(open.endpoint.received('message.sent')).toEqual(
    expect.arrayContaining([await b.hears('"channel":"whisper" 你好'), await b.hears('near')]),
  );
  expect(whispers.endpoint.received('whisper.sent')).toMatchObject([{ from: a.id, to: b.id, text: 'private' }]);
});

test('a sanction is an event', async () => {
  const { endpoint } = await addWebhook(world, admin, { events: ['player.banned'] });
  await admin.ok('PUT', '/v1/players/pest/ban', { reason: 'spam' });
  await until(() => endpoint.accepted.length > 0);
  expect(endpoint.received('player.banned')).toMatchObject([{ player: 'pest', reason: 'spam' }]);
});

test('a delivery keeps its id through retries, the failed list and a replay', async () => {
  const { endpoint, path, counted } = await addWebhook(world, admin, { ...messages, attempts: 2 }, () => 503);
  await (await world.connect(0)).say('world', 'again');
  await counted({ failed: 1 });
  const { id } = endpoint.calls[0]!;
  expect(await admin.all(`${path}/failed`)).toMatchObject([
    { id, attempts: 2, error: 'status 503', event: { data: { text: 'again' } } },
  ]);
  expect((await admin.ask('POST', `${path}/replay`, { delivery: 'meta' })).status).toBe(404);

  endpoint.answer = () => (endpoint.calls.length === 3 ? 500 : 200);
  expect(await admin.ok('POST', `${path}/replay`, { delivery: id })).toEqual({ replayed: 1 });
  await until(() => endpoint.accepted.length === 1);
  expect(endpoint.calls.map((call) => call.id)).toEqual([id, id, id, id]);
  await counted({ failed: 0, waiting: 0, retrying: 0 });
});

test('an event that the endpoint calls bad fails at once, and all failures can be paged and replayed', async () => {
  const { endpoint, path, counted } = await addWebhook(world, admin, messages, () => 422);
  const player = await world.connect(0);
  for (let i = 0; i < 5; i++) await player.say('world', `bad ${i}`);
  await counted({ failed: 5 });
  expect(new Set((await admin.all(`${path}/failed?limit=2`)).map(({ id }) => id)).size).toBe(5);
  endpoint.answer = () => 204;
  expect(await admin.ok('POST', `${path}/replay`)).toEqual({ replayed: 5 });
  await until(() => endpoint.accepted.length === 5);
});

test.each([
  [
    'a redirect',
    'status 307: redirects are not followed',
    (response) => response.writeHead(307, { location: '/elsewhere' }).end(),
  ],
  ['silence', 'no answer within 1000 ms', () => {}],
  ['a cut connection', 'socket hang up', (response) => response.destroy()],
] as [string, string, (response: ServerResponse) => unknown][])('%s is a failure', async (_, error, act) => {
  const fields = { ...messages, attempts: 1, timeoutMs: 1000 };
  const { endpoint, path, counted } = await addWebhook(world, admin, fields, (_call, response) => void act(response));
  await (await world.connect(0)).say('world', 'hello');
  await counted({ failed: 1 });
  expect(await admin.all(`${path}/failed`)).toMatchObject([{ error }]);
  expect(endpoint.calls).toMatchObject([{ path: '/' }]);
});

test('a reply without end is cut off, and its status counts', async () => {
  const { endpoint, counted } = await addWebhook(
    world,
    admin,
    { ...messages, timeoutMs: 30_000 },
    (_call, response) => {
      response.writeHead(200).write(Buffer.alloc(2 ** 20));
      return undefined;
    },
  );
  await (await world.connect(0)).say('world', 'hello');
  await until(() => endpoint.calls.length > 0);
  await counted({ waiting: 0, retrying: 0, failed: 0 });
  expect(endpoint.calls).toHaveLength(1);
});

test('an endpoint that never answers holds up no other', async () => {
  const stuck = await addWebhook(world, admin, { ...messages, timeoutMs: 30_000 }, () => undefined);
  const quick = await addWebhook(world, admin, messages);
  const player = await world.connect(0);
  await Promise.all(Array.from({ length: 200 }, (_, i) => player.say('world', `m${i}`)));
  await until(() => quick.endpoint.accepted.length === 200);
  await stuck.counted({ waiting: 200, retrying: 0 });
  expect(stuck.endpoint.calls.length).toBeLessThanOrEqual(32);
  expect(new Set(quick.endpoint.calls.map((call) => call.id)).size).toBe(200);
});

test('a paused webhook keeps its events, and sends them to its new URL', async () => {
  const { endpoint, path, counted } = await addWebhook(world, admin, { ...messages, paused: true });
  await (await world.connect(0)).say('world', 'kept');
  await counted({ waiting: 1 });
  await admin.ok('PATCH', path, { paused: false, url: `${endpoint.url}new` });
  await until(() => endpoint.accepted.length > 0);
  expect(endpoint.calls).toMatchObject([{ path: '/new' }]);
});

test('the secret is shown once', async () => {
  const { id, path, secret } = await addWebhook(world, admin, messages);
  const shown = [
    await admin.all('/v1/webhooks'),
    await admin.ok('GET', path),
    await admin.ok('PATCH', path, { attempts: 3 }),
  ];
  expect(shown).toMatchObject([[{ id }], { id }, { id, attempts: 3 }]);
  expect(JSON.stringify([shown, await admin.all('/v1/audit'), world.log])).not.toContain(secret);
});

test('a deleted webhook leaves no event behind', async () => {
  const { path, counted } = await addWebhook(world, admin, messages, () => 500);
  const player = await world.connect(0, { pos: [0, 0] });
  await player.say('local', 'left over');
  await counted({ retrying: 1 });
  await admin.ok('DELETE', path);
  await gatewaysUpToDate(world);
  expect(await keysHolding(world.store, 'left over')).toEqual([]);
  await until(async () => (await keysHolding(world.store, `{jobs:webhook:${path.split('/').at(-1)}`)).length === 0);
  expect((await admin.ask('GET', path)).status).toBe(404);
});

test.each([
  [{ url: 'ftp://127.0.0.1/' }, 'url must be an http or https URL'],
  [{ url: 'http://[oops/' }, 'url must be an http or https URL'],
  [{ url: 'http://me:pw@127.0.0.1/' }, 'user name or password'],
  [{ events: [] }, 'events must'],
  [{ events: ['player.conected'] }, 'events[0] must be one of'],
  [{ secret: 'mine' }, 'secret is not known'],
])('%j is refused', async (fields, message) => {
  const reply = await admin.ask('POST', '/v1/webhooks', {
    url: 'http://127.0.0.1/',
    ...messages,
    paused: true,
    ...fields,
  });
  expect(reply).toMatchObject({ status: 400, body: { message: expect.stringContaining(message) } });
});
