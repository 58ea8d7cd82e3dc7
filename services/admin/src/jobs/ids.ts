import { randomBytes } from 'node:crypto';
import type { Page } from '@earshot/protocol/rest';

/** The time, then 48 random bits. */
export function makeId(prefix: string): string {
  return `${prefix}_${Date.now().toString(36).padStart(8, '0')}${randomBytes(6).toString('hex')}`;
}

/** `found` has one item more than `limit` if there is another page. */
export function pageById<Item extends { id: string }>(found: Item[], limit: number): Page<Item> {
  return { items: found.slice(0, limit), next: found.length > limit ? found[limit - 1]!.id : null };
}
