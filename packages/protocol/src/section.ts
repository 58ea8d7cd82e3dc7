import Type, { type TObject, type TProperties } from 'typebox';

/** A group of settings: it may be left out, and it refuses keys that it does not know. */
export function section<Fields extends TProperties>(fields: Fields, description?: string): TObject<Fields> {
  return Type.Object(fields, { additionalProperties: false, default: {}, ...(description && { description }) });
}
