import Type, { type Static } from 'typebox';
import { Channel, Id, Line, SceneId } from '../fields.ts';
import { Whereabouts } from './players.ts';
import { nullable, Page, paging, route, routeGroup, strict, Time } from './route.ts';

const perSecond = Type.Number();

export const GatewayStatus = Type.Object({
  host: Type.String(),
  pid: Type.Integer(),
  startedAt: Time,
  players: Type.Integer(),
  servers: Type.Integer({ description: 'Connected game servers.' }),
  memoryBytes: Type.Integer({ description: 'The resident size of the process.' }),
  cores: Type.Number({ description: 'How much processor the process used over the last five seconds.' }),
  rates: Type.Object(
    { ops: perSecond, messages: perSecond, deliveries: perSecond, writes: perSecond, bytesSent: perSecond },
    { description: 'Per second, averaged over the last five seconds.' },
  ),
});
export type GatewayStatus = Static<typeof GatewayStatus>;

export const GatewayInfo = Type.Object({
  id: Type.String(),
  status: nullable(GatewayStatus, 'Null if the gateway holds a lease but did not answer.'),
});
export type GatewayInfo = Static<typeof GatewayInfo>;

export const LineOccupancy = Type.Object({ scene: Type.String(), line: Type.Integer(), players: Type.Integer() });
export type LineOccupancy = Static<typeof LineOccupancy>;

export const CellOccupancy = Type.Object({ cx: Type.Integer(), cy: Type.Integer(), players: Type.Integer() });
export type CellOccupancy = Static<typeof CellOccupancy>;

export const Occupant = Type.Object({ id: Id, name: Type.String(), pos: Whereabouts.properties.pos });
export type Occupant = Static<typeof Occupant>;

const measure = (description: string): Type.TOptional<Type.TNumber> => Type.Optional(Type.Number({ description }));

const layers = (whose: string): Type.TOptional<Type.TArray<Type.TString>> =>
  Type.Optional(Type.Array(Type.String(), { description: `For \`layer\`: the list of \`${whose}\`.` }));
const interior = Type.Optional(Type.String({ description: 'For `interior`: one that holds only one of the two.' }));

export const SightExplanation = Type.Object(
  {
    sees: Type.Boolean(),
    rule: Type.Enum([
      'seen',
      'always_seen',
      'team',
      'other_scene',
      'other_line',
      'no_view',
      'hidden',
      'kind',
      'layer',
      'too_far',
      'interior',
      'view_limit',
    ]),
    message: Type.String({ description: 'The reason as a sentence.' }),
    distance: measure('On the ground, or in 3D if the scene’s shape is a sphere.'),
    radius: measure('The view’s radius, with the margin if `from` is in view already.'),
    seenOn: layers('from'),
    seesOn: layers('to'),
    interior,
  },
  { description: 'Whether `to` sees `from`. Present if they are two players, and each is in a scene.' },
);
export type SightExplanation = Static<typeof SightExplanation>;

export const Explanation = Type.Object({
  hears: Type.Boolean(),
  rule: Type.Enum([
    'heard',
    'unknown_player',
    'banned',
    'muted',
    'shadow_muted',
    'not_allowed',
    'read_only',
    'not_a_member',
    'blocked',
    'offline',
    'not_in_scene',
    'other_scene',
    'other_line',
    'too_far',
    'height',
    'layer',
    'interior',
  ]),
  message: Type.String({ description: 'The reason as a sentence.' }),
  player: Type.Optional(Type.With(Id, { description: 'Whom the rule is about, if only one of the two.' })),
  field: Type.Optional(
    Type.Enum(['send', 'receive', 'contact', 'channels', 'ranges'], {
      description: 'For `not_allowed`: the field of the player’s rules that decided.',
    }),
  ),
  until: Type.Optional(nullable(Time, 'When a mute or a ban ends.')),
  distance: measure('On the ground, or in 3D if the scene’s shape is a sphere.'),
  radius: measure('The range’s radius.'),
  heightDifference: measure('Along the up axis. Not for a sphere.'),
  height: measure('The range’s height. Not for a sphere.'),
  heardOn: layers('from'),
  hearsOn: layers('to'),
  interior,
  sight: Type.Optional(SightExplanation),
  from: Type.Optional(Whereabouts),
  to: Type.Optional(Whereabouts),
});
export type Explanation = Static<typeof Explanation>;

const occupancyPage = <Item extends Type.TSchema>(item: Item) =>
  Type.Object({
    ...Page(item).properties,
    players: Type.Integer({ description: 'On all pages together.' }),
    silent: Type.Array(Type.String(), { description: 'Gateways that did not answer. Their players are missing.' }),
  });
const line = { scene: SceneId, line: Type.Optional(Type.With(Line, { default: 1 })) };

export const liveRoutes = routeGroup('Live', {
  listGateways: route('GET', '/v1/gateways', {
    summary: 'Lists the gateways that are alive, with their load.',
    needs: 'read-only',
    response: { 200: Page(GatewayInfo) },
  }),
  listLines: route('GET', '/v1/occupancy', {
    summary: 'Counts the players in each occupied line, by scene id and line.',
    needs: 'read-only',
    querystring: strict({
      scene: Type.Optional(Type.With(SceneId, { description: 'Only this scene. A name includes its instances.' })),
      ...paging,
    }),
    response: { 200: occupancyPage(LineOccupancy) },
  }),
  listCells: route('GET', '/v1/occupancy/cells', {
    summary: 'Counts the players in each occupied cell of a line, fullest first.',
    needs: 'read-only',
    querystring: strict({
      ...line,
      after: paging.after,
      limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 10_000, default: 1000 })),
    }),
    response: { 200: occupancyPage(CellOccupancy) },
  }),
  listOccupants: route('GET', '/v1/occupancy/players', {
    summary: 'Lists the players who stand in a cell, by id.',
    needs: 'read-only',
    querystring: strict({ ...line, cx: Type.Integer(), cy: Type.Integer(), ...paging }),
    response: { 200: occupancyPage(Occupant) },
  }),
  explain: route('GET', '/v1/explain', {
    summary: 'Tells whether `to` would hear and see `from` now, and gives the deciding rule with its numbers.',
    needs: 'read-only',
    querystring: strict({
      from: Id,
      to: Id,
      channel: Type.Optional(Type.With(Channel, { default: 'local' })),
      range: Type.Optional(Type.With(Id, { default: 'say' })),
    }),
    response: { 200: Explanation },
  }),
});
