import { EarshotError } from './error.ts';

/** `[x, y, z]`, or two ground coordinates. */
export type Position = readonly number[];

export function isCoordinate(value: number): boolean {
  return typeof value === 'number' && Math.abs(value) <= 1e9;
}

export function checkFacing(facing: number | undefined): void {
  if (facing !== undefined && !isCoordinate(facing))
    throw new EarshotError('bad_request', `facing must be a number of degrees, not ${facing}`);
}

/** Validates a position and copies it, because games reuse their vectors. */
export function copyPosition(pos: Position): number[] {
  const copy = Array.from(pos ?? []);
  if (copy.length >= 2 && copy.length <= 3 && copy.every(isCoordinate)) return copy;
  throw new EarshotError('bad_request', `pos must be two or three numbers within ±1e9, not [${pos}]`);
}
