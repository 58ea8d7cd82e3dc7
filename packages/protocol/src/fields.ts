import Type, { type Static, type TObject, type TProperties } from 'typebox';

export const COORDINATE_LIMIT = 1e9;
export const CHANNELS_PER_PLAYER = 64;

export const Id = Type.String({ minLength: 1, maxLength: 128 });
export const Ref = Type.Union([Type.String({ maxLength: 128 }), Type.Number()]);
export const Key = Type.String({ minLength: 1, maxLength: 128 });
export const CURSOR: RegExp = /^\d{1,15}-\d{1,15}$/;
export const Cursor = Type.String({ pattern: CURSOR.source, title: 'a cursor' });
export const Channel = Type.String({ minLength: 1, maxLength: 256 });

export const NAME_PATTERN = '[\\p{L}\\p{N}_][\\p{L}\\p{M}\\p{N}_.-]{0,63}';
export const SceneId = Type.String({
  pattern: `^${NAME_PATTERN}(/[\\p{L}\\p{M}\\p{N}_.-]{1,64})?$`,
  title: 'a scene id: `name` or `name/instance`, in letters, digits, `_`, `.` and `-`',
});
export const Line = Type.Integer({ minimum: 1, maximum: 1_000_000 });
export const Kind = Type.String({ minLength: 1, maxLength: 32 });

export const Coordinate = Type.Number({ minimum: -COORDINATE_LIMIT, maximum: COORDINATE_LIMIT });
export const Distance = Type.Number({ minimum: 0, maximum: COORDINATE_LIMIT });
export const Pos = Type.Array(Coordinate, { minItems: 2, maxItems: 3 });
export type Pos = Static<typeof Pos>;

export function op<Fields extends TProperties>(description: string, fields: Fields): TObject<Fields> {
  return Type.Object(fields, { description });
}
