/** Squares and sums of numbers up to this size stay finite, and whole units stay exact. */
export const LARGEST = 1e15;

/** Throws the package's one kind of error for a bad value. */
export function refuse(name: string, expected: string, actual: unknown): never {
  const shown = typeof actual === 'string' ? JSON.stringify(actual) : String(actual);
  throw new RangeError(`${name} must be ${expected}, but is ${shown}`);
}

function isCoordinate(value: number): boolean {
  return typeof value === 'number' && Math.abs(value) <= LARGEST;
}

export function checkPosition(x: number, y: number, z: number): void {
  if (isCoordinate(x) && isCoordinate(y) && isCoordinate(z)) return;
  const expected = 'a finite number within ±1e15';
  if (!isCoordinate(x)) refuse('x', expected, x);
  if (!isCoordinate(y)) refuse('y', expected, y);
  refuse('z', expected, z);
}

export function checkDistance(name: string, value: number): number {
  return isCoordinate(value) && value >= 0 ? value : refuse(name, 'a finite number from 0 to 1e15', value);
}

export function checkPositive(name: string, value: number): number {
  return isCoordinate(value) && value > 0 ? value : refuse(name, 'a finite number above 0, up to 1e15', value);
}

export function checkCount(name: string, value: number): number {
  return Number.isSafeInteger(value) && value >= 0 ? value : refuse(name, 'a whole number, 0 or more', value);
}
