import { randomBytes } from 'node:crypto';

/** The time, then 48 random bits. */
export function makeId(prefix: string): string {
  return `${prefix}_${Date.now().toString(36).padStart(8, '0')}${randomBytes(6).toString('hex')}`;
}
