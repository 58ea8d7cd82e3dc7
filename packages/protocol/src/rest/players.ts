import Type, { type Static } from 'typebox';
import { Channel, Id } from '../fields.ts';
import { NO_CONTENT, nullable, Page, paging, route, routeGroup, strict, Time } from './route.ts';

export const SanctionInfo = Type.Object({
  player: Id,
  kind: Type.Enum(['mute', 'ban']),
  channel: nullable(Type.String(), 'The one channel that a mute covers. Null for all, and for a ban.'),
  shadow: Type.Boolean(),
  until: nullable(Time, 'Null if it is permanent.'),
  reason: nullable(Type.String()),
  by: nullable(Type.String(), 'The name of the admin key.'),
  at: nullable(Time),
});
export type SanctionInfo = Static<typeof SanctionInfo>;

export const Whereabouts = Type.Object({
  scene: Type.String(),
  line: Type.Integer(),
  pos: Type.Array(Type.Number()),
  cell: Type.Array(Type.Integer()),
  channel: Type.String({ description: 'The cell’s channel id.' }),
});
export type Whereabouts = Static<typeof Whereabouts>;

export const PlayerSummary = Type.Object({
  id: Id,
  name: nullable(Type.String(), 'Null for a player who has never connected.'),
  online: Type.Boolean(),
  gateway: nullable(Type.String(), 'The gateway of the main connection, or else of a companion.'),
  seenAt: nullable(Time, 'When the player last connected or left.'),
  sanctions: Type.Array(SanctionInfo, { description: 'Those in force.' }),
});
export type PlayerSummary = Static<typeof PlayerSummary>;

export const PlayerInfo = Type.Object({
  ...PlayerSummary.properties,
  ...Type.Partial(Whereabouts).properties,
  connections: Type.Array(
    Type.Object({
      companion: nullable(Type.String(), 'The device’s name; null for the main connection.'),
      gateway: Type.String(),
      connectedAt: Time,
    }),
    { description: 'Those that are open, the main one first.' },
  ),
  channels: Type.Array(Type.String(), { description: 'Not counting `world`.' }),
  blocks: Type.Array(Id),
  revokedAt: nullable(Time, 'Tokens issued before this time are void.'),
});
export type PlayerInfo = Static<typeof PlayerInfo>;

const params = Type.Object({ id: Id });
const blockParams = Type.Object({ id: Id, other: Id });
export const Reason = Type.String({ maxLength: 500 });
const terms = {
  seconds: Type.Optional(Type.Number({ exclusiveMinimum: 0, maximum: 3.2e9, description: 'Permanent unless given.' })),
  reason: Type.Optional(Reason),
  keepLonger: Type.Optional(
    Type.Boolean({ description: 'Gives `conflict` instead of replacing one that would have ended later.' }),
  ),
};
const channel = Type.Optional(
  Type.With(Channel, { description: 'Only this channel; it may be `local` or `whisper`.' }),
);

export const playerRoutes = routeGroup('Players', {
  listPlayers: route('GET', '/v1/players', {
    summary: 'Lists the players who have connected, by name.',
    needs: 'read-only',
    querystring: strict({
      search: Type.Optional(
        Type.String({ maxLength: 128, description: 'The start of a name in any letter case, or a whole id.' }),
      ),
      ...paging,
    }),
    response: { 200: Page(PlayerSummary) },
  }),
  listNames: route('GET', '/v1/names', {
    summary: 'Reads the names of up to 100 players. Those who have never connected are left out.',
    needs: 'read-only',
    querystring: strict({ ids: Type.String({ description: 'A JSON array of ids, since an id may hold a comma.' }) }),
    response: { 200: Type.Object({ items: Type.Array(Type.Object({ id: Id, name: Type.String() })) }) },
  }),
  getPlayer: route('GET', '/v1/players/:id', {
    summary: 'Reads a player. `scene`, `line`, `pos`, `cell` and `channel` are there while the player is in a scene.',
    needs: 'read-only',
    params,
    response: { 200: PlayerInfo },
  }),
  block: route('PUT', '/v1/players/:id/blocks/:other', {
    summary: 'Blocks another player on this one’s behalf. Idempotent.',
    needs: 'full',
    params: blockParams,
    response: NO_CONTENT,
  }),
  unblock: route('DELETE', '/v1/players/:id/blocks/:other', {
    summary: 'Lifts a block. Idempotent.',
    needs: 'full',
    params: blockParams,
    response: NO_CONTENT,
  }),
});

export const sanctionRoutes = routeGroup('Sanctions', {
  listSanctions: route('GET', '/v1/sanctions', {
    summary: 'Lists the mutes and bans in force, newest first.',
    needs: 'read-only',
    querystring: strict({ kind: Type.Optional(SanctionInfo.properties.kind), ...paging }),
    response: { 200: Page(SanctionInfo) },
  }),
  mute: route('PUT', '/v1/players/:id/mute', {
    summary:
      'Mutes a player everywhere or on one channel. Replaces an earlier mute on the same channel, or an earlier general one.',
    needs: 'moderator',
    params,
    body: strict({
      ...terms,
      channel,
      shadow: Type.Optional(Type.Boolean({ description: 'The player is not told, and alone sees their messages.' })),
    }),
    response: { 200: SanctionInfo },
  }),
  unmute: route('DELETE', '/v1/players/:id/mute', {
    summary: 'Lifts all of a player’s mutes, or the one on `channel` (`*` for the general one). Idempotent.',
    needs: 'moderator',
    params,
    querystring: strict({ channel }),
    response: NO_CONTENT,
  }),
  ban: route('PUT', '/v1/players/:id/ban', {
    summary: 'Closes a player’s connections with 4503 and refuses new ones.',
    needs: 'moderator',
    params,
    body: strict(terms),
    response: { 200: SanctionInfo },
  }),
  unban: route('DELETE', '/v1/players/:id/ban', {
    summary: 'Lifts a ban. Idempotent.',
    needs: 'moderator',
    params,
    response: NO_CONTENT,
  }),
  kick: route('POST', '/v1/players/:id/kick', {
    summary: 'Closes a player’s connections with 4502. The player may connect again.',
    needs: 'moderator',
    params,
    body: strict({ reason: terms.reason }),
    response: { 200: Type.Object({ wasOnline: Type.Boolean() }) },
  }),
  revokeTokens: route('POST', '/v1/players/:id/revoke', {
    summary: 'Voids every token issued so far. Takes up to a second, so that one issued after the reply works.',
    needs: 'moderator',
    params,
    body: strict({ reason: terms.reason }),
    response: { 200: Type.Object({ revokedAt: Time }) },
  }),
  restoreTokens: route('DELETE', '/v1/players/:id/revoke', {
    summary: 'Takes a revocation back. Idempotent.',
    needs: 'moderator',
    params,
    response: NO_CONTENT,
  }),
});
