import { expect, vi } from 'vitest';
import type { Json, TestPlayer, World } from '../support/world.ts';

/** Replays a client's view events. Throws if one is out of place: a second enter, or anything else without an enter. */
export function viewOf(client: TestPlayer, watcher?: string) {
  const view = new Map<string, Json>();
  const known = (id: string, what: string) => {
    if (!view.has(id)) throw new Error(`${watcher ?? client.id} got a ${what} of ${id} without an enter`);
    return view.get(id);
  };
  for (const { leave = [], enter = [], move = [], change = [], emit = [] } of client.all({ type: 'view', watcher })) {
    for (const id of leave) view.delete(known(id, 'leave').id);
    for (const entity of enter) {
      if (view.has(entity.id) || entity.id === (watcher ?? client.id)) throw new Error(`a stray enter of ${entity.id}`);
      view.set(entity.id, { ...entity });
    }
    for (const [id, ...pos] of move) known(id, 'move').pos = pos;
    for (const { id, state } of change) known(id, 'change').state = state;
    for (const { id } of emit) known(id, 'emit');
  }
  return view;
}

export function positions(client: TestPlayer, watcher?: string) {
  return Object.fromEntries([...viewOf(client, watcher)].map(([id, { pos }]) => [id, pos]));
}

/** Every element of one field of a client's view events so far. */
export function received(client: TestPlayer, field: string, watcher?: string): Json[] {
  return client.all({ type: 'view', watcher }).flatMap((event) => event[field] ?? []);
}

export function eventually(check: () => unknown, timeout = 20_000) {
  return vi.waitFor(check, { timeout, interval: 20 });
}

/** Waits until the view holds just these ids, at just these positions. */
export function sees(client: TestPlayer, expected: Record<string, number[]>, watcher?: string) {
  return eventually(() => expect(positions(client, watcher)).toEqual(expected));
}

export function gameServer(world: World, gateway: number | { port: number }, id?: string, scenes = ['*']) {
  return world.connect(gateway, { id: id ?? world.unique('server'), claims: { role: 'server', scenes } });
}
