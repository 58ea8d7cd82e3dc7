import type { Admission, Guest } from '../index.ts';
import type { Point } from '../point.ts';

const KEY = 'earshot.guest';

export interface Visit extends Guest {
  at: Point;
}

async function post(path: string, body: object): Promise<Response> {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(path, { method: 'POST', headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error('Earshot does not answer. Is `earshot dev` still running?');
  });
  if (!response.ok) throw new Error((await response.json()).message);
  return response;
}

/** Asks `earshot dev` for a token. In a real game, your backend signs it. */
export async function admit({ id, name }: Partial<Guest>): Promise<Admission> {
  return (await post('guest', { id, name })).json();
}

export async function wakeBots(): Promise<void> {
  await post('bots', {});
}

/** A visit is stored only while no page is using it, so a reload is the same player and a duplicated tab is another. */
export function takeVisit(): Visit | undefined {
  const stored = sessionStorage.getItem(KEY);
  sessionStorage.removeItem(KEY);
  return stored ? JSON.parse(stored) : undefined;
}

export function keepVisit(visit: Visit): void {
  sessionStorage.setItem(KEY, JSON.stringify(visit));
}
