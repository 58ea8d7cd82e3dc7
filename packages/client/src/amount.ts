import { EarshotError } from './error.ts';

/** Checks a numeric option. Timers take zero, NaN and anything past 2³¹ to mean "at once", which would spin. */
export function amount(name: string, value: number, most: number = 1e9): number {
  if (value > 0 && value <= most) return value;
  throw new EarshotError('bad_request', `${name} must be above 0 and at most ${most}, not ${value}`);
}
