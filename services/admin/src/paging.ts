import type { Page } from '@earshot/protocol/rest';

/** `found` is in order of id, and has more items than `limit` if there is another page. */
export function pageById<Item extends { id: string }>(found: Item[], limit: number): Page<Item> {
  return { items: found.slice(0, limit), next: found.length > limit ? found[limit - 1]!.id : null };
}

/** The rows that follow the id `after`, in order of id. */
export function rowsAfter<Row>(rows: Map<string, Row>, after: string = ''): [id: string, row: Row][] {
  return [...rows].filter(([id]) => id > after).sort(([a], [b]) => (a < b ? -1 : 1));
}
