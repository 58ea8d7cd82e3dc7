import { resolveSettings } from '@earshot/protocol';
import { fileEntries } from '@earshot/store/settings/file-rules';
import { expect, test, vi } from 'vitest';
import { useAdmin } from '../support/admin.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const admin = useAdmin(world);
const pair = () => Promise.all([world.connect(0), world.connect(1)]);
const edit = (channels: object) => world.store.file.reload(fileEntries(world.settings({ channels })), false);

test('a type that is made through REST can be used at once on every gateway', async () => {
  const [a, b] = await pair();
  expect(await admin.ok('POST', '/v1/channel-types', { id: 'trade', join: 'open' })).toMatchObject({ source: 'api' });
  for (const player of [a, b]) await player.ok({ op: 'join', channel: 'trade:wool' });
  await a.say('trade:wool', 'selling');
  await b.hears('selling');
  expect((await admin.ask('POST', '/v1/channel-types', { id: 'trade' })).status).toBe(409);
});

test('a type that one restarted gateway brings works on the others', async () => {
  const a = await world.connect(await world.addGateway({ channels: { raid: { join: 'open' } } }));
  const b = await world.connect(0);
  for (const player of [a, b]) await player.ok({ op: 'join', channel: 'raid:1' });
  await b.say('raid:1', 'pull');
  expect(await a.hears('pull')).toMatchObject({ channel: 'raid:1' });
});

test('a member whose gateway learns late of the type still gets every message', async () => {
  const player = await world.connect(1);
  const { store } = world.gateways[1]!;
  const held = vi.spyOn(store.table('settings'), 'refresh').mockResolvedValue();
  await admin.ok('POST', '/v1/channel-types', { id: 'clan' });
  await admin.ok('PUT', `/v1/channels/clan:oak/members/${player.id}`);
  await admin.ok('POST', '/v1/channels/clan:oak/messages', { text: 'welcome' });
  await admin.ok('POST', `/v1/players/${player.id}/messages`, { text: 'after the record was read' });
  await player.hears('after the record was read');
  held.mockRestore();
  await store.live.refresh();
  expect(await player.hears('welcome')).toMatchObject({ channel: 'clan:oak' });
});

test('a new type makes a gateway read again only the records of players who were waiting for one', async () => {
  await edit({ band: {} });
  // The bystander comes first, so their record would be read first.
  const [bystander, member] = [await world.connect(0), await world.connect(0)];
  await admin.ok('PUT', `/v1/channels/band:one/members/${member.id}`);
  await member.event({ type: 'joined', channel: 'band:one' });
  await edit({});
  await member.event({ type: 'left', channel: 'band:one' });
  const load = vi.spyOn(world.gateways[0]!.store.players, 'load');
  await edit({ band: {} });
  await expect.poll(() => member.all({ type: 'joined' })).toHaveLength(2);
  const read = load.mock.calls.map(([player]) => player);
  load.mockRestore();
  expect(read).toContain(member.id);
  expect(read).not.toContain(bystander.id);
});

test('a change of a type reaches open channels, but not a channel’s own value', async () => {
  const [a, b] = await pair();
  await admin.ok('POST', '/v1/channel-types', { id: 'forum', join: 'open' });
  await admin.ok('POST', '/v1/channels', { id: 'forum:own', readOnly: false });
  for (const channel of ['forum:own', 'forum:plain']) await a.ok({ op: 'join', channel });
  for (const id of ['forum', 'whisper']) await admin.ok('PATCH', `/v1/channel-types/${id}`, { readOnly: true });
  expect(await a.code({ op: 'say', channel: 'forum:plain', text: 'hi' })).toBe('forbidden');
  expect(await a.code({ op: 'whisper', to: b.id, text: 'hi' })).toBe('forbidden');
  await a.say('forum:own', 'hi');
  await admin.ok('PATCH', '/v1/channel-types/whisper', { readOnly: false });
  await a.ok({ op: 'whisper', to: b.id, text: 'hi' });
});

test('REST deletes only a type that is not built in and has no channels', async () => {
  await admin.ok('POST', '/v1/channel-types', { id: 'duel' });
  await admin.ok('POST', '/v1/channels', { id: 'duel:1' });
  const remove = (id: string) => admin.ask('DELETE', `/v1/channel-types/${id}`);
  expect(await remove('duel')).toMatchObject({ status: 409, body: { message: expect.stringContaining('duel:1') } });
  expect(await remove('guild')).toMatchObject({ status: 409, body: { message: expect.stringContaining('built in') } });
  await admin.ok('DELETE', '/v1/channels/duel:1');
  expect([(await remove('duel')).status, (await remove('duel')).status]).toEqual([204, 404]);
});

test('a type that leaves the file closes its channels, which open again with their members when it returns', async () => {
  const [a, b] = await pair();
  await edit({ order: {} });
  await admin.ok('PATCH', '/v1/channels/order:red/members', { add: [a.id, b.id] });
  for (const player of [a, b]) await player.event({ type: 'joined', channel: 'order:red' });
  await edit({});
  for (const player of [a, b]) await player.event({ type: 'left', channel: 'order:red' });
  await edit({ order: {} });
  for (const player of [a, b]) await expect.poll(() => player.all({ type: 'joined' })).toHaveLength(2);
  await a.say('order:red', 'back');
  await b.hears('back');
});

test.for([
  ['world', { join: 'members' }, 'open to every player'],
  ['world', { maxMembers: 5 }, 'no list of members'],
  ['world', { presence: true }, 'no list of members'],
  ['whisper', { join: 'open' }, 'no members'],
  ['whisper', { maxMembers: 5 }, 'no members'],
  ['whisper', { presence: true }, 'no members'],
] as const)('%s refuses %o with the cause, in the file and through REST', async ([type, setting, cause]) => {
  expect(() => resolveSettings({ channels: { [type]: setting } })).toThrow(cause);
  const refusal = { status: 400, body: { message: expect.stringContaining(cause) } };
  expect(await admin.ask('PATCH', `/v1/channel-types/${type}`, setting)).toMatchObject(refusal);
  if (type === 'world') expect(await admin.ask('PATCH', '/v1/channels/world', setting)).toMatchObject(refusal);
});

test('the default scene can be changed when there is no settings file', async () => {
  const [a, b] = [await world.connect(0, { pos: [0, 0] }), await world.connect(1, { pos: [70, 0] })];
  expect(await admin.ok('GET', '/v1/scenes/default')).toMatchObject({ source: 'default' });
  await admin.ok('PATCH', '/v1/scenes/default', { ranges: { say: 80 } });
  await a.say('local', 'further now');
  await b.hears('further now');
  const restarted = await world.addGateway();
  expect(restarted.store.live.scenes.get('default')).toMatchObject({ ranges: { say: 80 } });
});
