import Type, { type Static } from 'typebox';
import { Kind, NAME_PATTERN } from './fields.ts';
import { Interior } from './interiors.ts';
import { section } from './section.ts';

export const Name = Type.String({ pattern: `^${NAME_PATTERN}$`, title: 'a name of letters, digits, `_`, `.` and `-`' });
const length = (description: string, value: number): Type.TNumber =>
  Type.Number({ minimum: 0, maximum: 1e9, default: value, description });

const Radius = Type.Number({ exclusiveMinimum: 0, maximum: 1e9 });
const Range = Type.Union([
  Radius,
  Type.Object(
    {
      radius: Radius,
      height: Type.Optional(Type.Number({ minimum: 0 })),
      throughWalls: Type.Optional(Type.Boolean({ description: 'Interiors do not block it.' })),
      restricted: Type.Optional(Type.Boolean({ description: 'Only players whose rules name it may use it.' })),
    },
    { additionalProperties: false },
  ),
]);

export const SceneSettings = section({
  ranges: Type.Record(Type.String(), Range, {
    propertyNames: Name,
    minProperties: 1,
    default: { murmur: 10, say: 50, shout: { radius: 150, height: 50 } },
    description:
      'Named hearing ranges: a radius, or `{radius, height, throughWalls, restricted}`. A given map replaces the default one.',
  }),
  height: length('The most that speaker and listener may differ on the up axis, for a range with no height.', 10),
  shape: Type.Enum(['cylinder', 'sphere'], {
    default: 'cylinder',
    description: 'A sphere uses true 3D distance and no separate height test.',
  }),
  up: Type.Enum(['z', 'y'], { default: 'z', description: 'The up axis; `y` as in Unity and Godot.' }),
  interiors: Type.Record(Type.String(), Interior, {
    propertyNames: Name,
    default: {},
    description: 'Named places whose walls block speech, sight or both, each `{polygon, bottom, top, blocks}`.',
  }),
  cellSize: Type.Number({ minimum: 0.01, maximum: 1e9, default: 50, description: 'The side of a cell.' }),
  view: length('Players’ view radius; 0 turns views off.', 0),
  viewMargin: Type.Number({
    minimum: 0,
    maximum: 10,
    default: 0.1,
    description: 'An entity leaves a view at `view × (1 + viewMargin)`.',
  }),
  viewLimit: Type.Integer({ minimum: 1, default: 200, description: 'A view holds only the nearest N.' }),
  teamsInView: Type.Boolean({
    default: false,
    description: 'Team-mates in one line see each other at any distance, whatever `interiors` and `viewLimit` say.',
  }),
  strategy: Type.Enum(['grid', 'everyone', 'scan', 'nine-cell', 'cross-list', 'sorted-axes'], {
    default: 'grid',
    description: 'How views are computed.',
  }),
  tickRate: Type.Number({ minimum: 1, maximum: 60, default: 10, description: 'View updates a second.' }),
  farDistance: length('Beyond this distance, an entity’s moves are sent less often; 0 turns this off.', 0),
  farEvery: Type.Integer({
    minimum: 1,
    maximum: 100,
    default: 4,
    description: 'Moves beyond `farDistance` are sent once in this many ticks.',
  }),
  viewBytesPerSecond: Type.Integer({
    minimum: 0,
    default: 0,
    description:
      'The most that a player’s view may send in a second, nearest and longest waiting first; 0 is no limit.',
  }),
  teleportDistance: length('A longer move is a teleport, which clients do not smooth; 0 is a fifth of `view`.', 0),
  stateBytes: Type.Integer({
    minimum: 0,
    maximum: 4096,
    default: 1024,
    description: 'Bytes of JSON in an entity’s `state`, and in the `data` of an `emit`.',
  }),
  emitRate: Type.Number({
    minimum: 0.01,
    default: 10,
    description: 'A player’s `state` and `emit` ops a second, with bursts of twice as many.',
  }),
  safeEmits: Type.Array(Kind, {
    maxItems: 256,
    default: [],
    description: 'Emits that pass mutes, blocks and `placedPlayersEmit`, if their `data` has no string or object.',
  }),
  placedPlayersEmit: Type.Boolean({
    default: false,
    description: 'Players whom a game server has placed may use `state` and `emit` themselves.',
  }),
  speedLimit: length('The most ground that a player may cover in a second by their own moves; 0 is no limit.', 0),
  graceSeconds: Type.Number({
    minimum: 0,
    maximum: 3600,
    default: 15,
    description: 'How long a game server’s entities and placements outlive its connection.',
  }),
  lineCapacity: Type.Integer({
    minimum: 0,
    default: 0,
    description: 'The most players in one line. With 0, there is no limit and everyone lands in line 1.',
  }),
});
export type SceneSettings = Static<typeof SceneSettings>;

/** The furthest that anything is heard or seen in a scene. */
export function reachOf({ ranges, view, viewMargin }: SceneSettings): number {
  const radii = Object.values(ranges).map((range) => (typeof range === 'number' ? range : range.radius));
  return Math.max(...radii, view * (1 + viewMargin));
}

/** `dungeon` for `dungeon/42`. */
export function sceneName(sceneId: string): string {
  return sceneId.split('/', 1)[0]!;
}
