import { Failure } from '../failure.ts';

/** The part of JSON Schema that says what kind of value a setting takes. */
export interface Shape {
  type?: string;
  properties?: Record<string, Shape>;
  patternProperties?: Record<string, Shape>;
  items?: Shape;
  anyOf?: Shape[];
}

const DECIMAL = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const TRUE = /^(true|yes|on|1)$/i;
const FALSE = /^(false|no|off|0)$/i;

/**
 * Gives a value the kind that its setting takes, where only one reading is possible: `"50"` for a number, `yes` for a
 * flag, `a, b` for a list, nothing at all for a section. Anything else is left for the schema to refuse.
 */
export function conform(value: unknown, shape: Shape | undefined, path: string[] = []): unknown {
  if (!shape) return value;
  if (shape.anyOf) {
    const branch = shape.anyOf.find(({ type }) => (type === 'object') === isMap(value));
    return conform(value, branch, path);
  }
  if (typeof value === 'string') return conformText(value, shape, path);
  if (Array.isArray(value)) return value.map((item, index) => conform(item, shape.items, [...path, `${index}`]));
  if (shape.type === 'object' && (value === null || isMap(value))) return conformMap(value ?? {}, shape, path);
  return value;
}

function conformText(text: string, { type }: Shape, path: string[]): unknown {
  // Taken as written, a long variable's name would pass for a secret that anyone could guess.
  if (/^\$(\{.*\}|[A-Z_][A-Z\d_]*)$/.test(text)) {
    throw new Failure(`${path.join('.')} names a variable, and variables are not expanded here`);
  }
  const trimmed = text.trim();
  if ((type === 'number' || type === 'integer') && DECIMAL.test(trimmed)) return Number(trimmed);
  if (type === 'boolean' && (TRUE.test(trimmed) || FALSE.test(trimmed))) return TRUE.test(trimmed);
  if (type === 'array') return trimmed.split(/[\s,]+/).filter(Boolean);
  return text;
}

function conformMap(map: object, { properties = {}, patternProperties = {} }: Shape, path: string[]): object {
  const entries: [string, unknown][] = [];
  for (const [key, value] of Object.entries(map)) {
    // `secret:abc` is one key to YAML. Reporting it as unknown would print the secret.
    const joined = key.match(/^([\w-]+)(\s*[:=]|\s+\S{16})/)?.[1];
    if (joined !== undefined)
      throw new Failure(`${[...path, joined].join('.')} needs a colon and a space before its value`);
    const known = Object.hasOwn(properties, key);
    if (known && value === null) continue;
    entries.push([key, conform(value, known ? properties[key] : Object.values(patternProperties)[0], [...path, key])]);
  }
  return Object.fromEntries(entries);
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
