import Type from 'typebox';
import { Coordinate, Distance, Id, Kind, Line, op, Pos, SceneId } from './fields.ts';
import { GivenLayers } from './rules.ts';

const optional = Type.Optional;
/** Degrees. Leaving it out keeps the last one. */
const Facing = Coordinate;

export const sceneOps = {
  enter: op('Enters a scene, or another line of it. Answered once you can hear nearby players on every gateway.', {
    scene: SceneId,
    pos: Pos,
    facing: optional(Facing),
    line: optional(Line),
    state: optional(Type.Unknown()),
  }),
  move: op('Moves within the scene.', { pos: Pos, facing: optional(Facing) }),
  exit: op('Leaves the scene.', {}),
  lines: op('Lists the open lines of a scene, by default your own.', { scene: optional(SceneId) }),
  state: op('Replaces the state that watchers see: your own or, from a game server, that of `id`.', {
    id: optional(Id),
    state: Type.Unknown(),
  }),
  emit: op('Sends a passing event to watchers: your own or, from a game server, those of `id`.', {
    id: optional(Id),
    event: Kind,
    data: optional(Type.Unknown()),
  }),
  syncView: op(
    'Asks for a `view` event with `synced` once your view, or those of a game server’s `ids`, is complete.',
    {
      ids: optional(Type.Array(Id)),
    },
  ),
};

const Move = Type.Unsafe<[id: string, x: number, y: number, z: number, facing?: number]>({
  type: 'array',
  items: [Id, Coordinate, Coordinate, Coordinate, Facing],
  additionalItems: false,
  minItems: 4,
});

export const serverOps = {
  put: op('Adds or replaces entities. With `kind: "player"` it places that player.', {
    scene: SceneId,
    line: optional(Line),
    entities: Type.Array(
      Type.Object({
        id: Id,
        kind: Kind,
        pos: Pos,
        facing: optional(Facing),
        name: optional(Id),
        view: optional(Distance),
        sees: optional(Type.Array(Kind, { maxItems: 32 })),
        state: optional(Type.Unknown()),
        hidden: optional(Type.Boolean()),
        layers: optional(GivenLayers),
        alwaysSeen: optional(Type.Boolean()),
        hears: optional(Type.Boolean()),
        takeover: optional(Type.Boolean()),
      }),
    ),
  }),
  moves: op('Moves entities and placed players. A move is `[id, x, y, z]` or `[id, x, y, z, facing]`.', {
    moves: Type.Array(Move),
  }),
  remove: op('Removes entities, and takes placed players out of their scene.', { ids: Type.Array(Id) }),
  release: op('Lets placed players move themselves again, from where they stand.', { ids: Type.Array(Id) }),
  query: op('Finds the entities in a circle (`radius`) or a rectangle (`width` and `depth`).', {
    scene: SceneId,
    line: optional(Line),
    center: Pos,
    radius: optional(Distance),
    width: optional(Distance),
    depth: optional(Distance),
    kinds: optional(Type.Array(Kind, { maxItems: 32 })),
  }),
  sets: op('Reads whom an entity is watching, and its watchers. Name the scene for an entity that is not yours.', {
    id: Id,
    scene: optional(SceneId),
    line: optional(Line),
  }),
  speak: op('Speaks as one of your entities: on `local`, on `scene`, or to one player (`to`).', {
    as: Id,
    text: Type.String(),
    channel: optional(Type.Enum(['local', 'scene'])),
    range: optional(Id),
    to: optional(Id),
    data: optional(Type.Unknown()),
  }),
};

export interface Place {
  line: number;
  cell: [number, number];
  channel: string;
}

export interface SceneResults {
  enter: Place;
  move: Place;
  lines: { lines: { line: number; players: number }[]; capacity: number };
  /** The ids that were skipped, if any. */
  moves: { unknown?: string[] };
  query: { ids: string[] };
  sets: { watching: string[]; watchers: string[] };
  speak: { id: string };
}
