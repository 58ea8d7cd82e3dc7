import Type, { type Static } from 'typebox';
import { Channel, Id } from '../fields.ts';
import { MemberRole } from '../member-ops.ts';
import { ChannelSettings } from '../settings.ts';
import { NO_CONTENT, nullable, Page, paging, route, routeGroup, strict, Time } from './route.ts';

type Settings = typeof ChannelSettings.properties;
type Changes = { [Name in keyof Settings]: Type.TOptional<Type.TUnion<[Settings[Name], Type.TNull]>> };

const changes = Object.fromEntries(
  Object.entries(ChannelSettings.properties).map(([name, setting]) => [name, Type.Optional(nullable(setting))]),
) as Changes;

export const ChannelInfo = Type.Object({
  id: Channel,
  type: Type.String(),
  createdAt: Time,
  members: nullable(Type.Integer(), 'How many. Null for `world`, which has no list.'),
  leader: nullable(Id, 'Only a team that players formed has one.'),
  cursor: Type.String({ description: 'The end of the log.' }),
  ...ChannelSettings.properties,
});
export type ChannelInfo = Static<typeof ChannelInfo>;

export const MemberInfo = Type.Object({ player: Id, name: Type.String(), online: Type.Boolean(), role: MemberRole });
const Players = Type.Array(Id, { maxItems: 1000 });
const params = Type.Object({ id: Channel });
const memberParams = Type.Object({ id: Channel, player: Id });

export const Failed = Type.Array(Type.Object({ id: Type.String(), code: Type.String(), message: Type.String() }), {
  description: 'Those that were refused. The others took effect.',
});
export type Failed = Static<typeof Failed>;

export const channelRoutes = routeGroup('Channels', {
  listChannels: route('GET', '/v1/channels', {
    summary: 'Lists channels: `world`, then the others by id.',
    needs: 'read-only',
    querystring: strict({
      prefix: Type.Optional(
        Type.String({ maxLength: 256, description: 'Only ids with this prefix, such as `guild:`.' }),
      ),
      ...paging,
    }),
    response: { 200: Page(ChannelInfo) },
  }),
  createChannel: route('POST', '/v1/channels', {
    summary: 'Creates a channel that lasts until it is deleted. Settings that are left out are its type’s.',
    needs: 'full',
    body: strict({ id: Channel, ...changes }),
    response: { 201: ChannelInfo },
  }),
  changeChannels: route('PATCH', '/v1/channels', {
    summary: 'Deletes and then creates up to 1,000 channels each, with their members.',
    needs: 'full',
    body: strict({
      create: Type.Optional(
        Type.Array(strict({ id: Channel, members: Type.Optional(Players), ...changes }), { maxItems: 1000 }),
      ),
      delete: Type.Optional(Type.Array(Channel, { maxItems: 1000 })),
    }),
    response: { 200: Type.Object({ failed: Failed }) },
  }),
  getChannel: route('GET', '/v1/channels/:id', {
    summary: 'Reads a channel.',
    needs: 'read-only',
    params,
    response: { 200: ChannelInfo },
  }),
  updateChannel: route('PATCH', '/v1/channels/:id', {
    summary: 'Changes a channel’s settings. A null returns a setting to its type’s value.',
    description: 'Only a full key may change more than `slowMode` and `readOnly`.',
    needs: 'moderator',
    params,
    body: strict(changes),
    response: { 200: ChannelInfo },
  }),
  deleteChannel: route('DELETE', '/v1/channels/:id', {
    summary: 'Deletes a channel with its history and its members.',
    needs: 'full',
    params,
    response: NO_CONTENT,
  }),
  listMembers: route('GET', '/v1/channels/:id/members', {
    summary: 'Lists a channel’s members by id.',
    needs: 'read-only',
    params,
    querystring: strict(paging),
    response: { 200: Page(MemberInfo) },
  }),
  changeMembers: route('PATCH', '/v1/channels/:id/members', {
    summary: 'Removes and then adds up to 1,000 members each.',
    needs: 'full',
    params,
    body: strict({ add: Type.Optional(Players), remove: Type.Optional(Players) }),
    response: { 200: Type.Object({ failed: Failed }) },
  }),
  addMember: route('PUT', '/v1/channels/:id/members/:player', {
    summary: 'Adds a member, and creates the channel if it is missing. Idempotent.',
    description: 'Without `role`, a member keeps theirs. Naming an `owner` makes the former one a member.',
    needs: 'full',
    params: memberParams,
    body: strict({ role: Type.Optional(MemberRole) }),
    response: NO_CONTENT,
  }),
  removeMember: route('DELETE', '/v1/channels/:id/members/:player', {
    summary: 'Removes a member. Idempotent.',
    needs: 'moderator',
    params: memberParams,
    response: NO_CONTENT,
  }),
});
