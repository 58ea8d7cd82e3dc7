type NumberArray = Uint8Array | Int32Array | Float64Array;

/** The same array if it holds `length` items, or else a copy at least twice as long. */
export function withRoom<T extends NumberArray>(array: T, length: number): T {
  if (length <= array.length) return array;
  const larger = new (array.constructor as new (length: number) => T)(Math.max(length, array.length * 2));
  larger.set(array);
  return larger;
}
