import { startAdmin } from '@earshot/admin';
import { beforeAll } from 'vitest';
import { ADMIN_KEY, type Json, type Service, type World } from './world.ts';

/** An admin in this process, called over real HTTP. */
export class TestAdmin {
  service!: Service<{ port: number }>;

  async start(world: World, config?: object) {
    this.service = await world.addService(startAdmin, config);
    return this;
  }

  get url() {
    return `http://127.0.0.1:${this.service.port}`;
  }

  /** A Buffer is sent as it is, and anything else as JSON. A null key sends none. */
  async ask(method: string, path: string, body?: unknown, key: string | null = ADMIN_KEY) {
    const response = await fetch(this.url + path, {
      method,
      headers: { 'content-type': 'application/json', ...(key !== null && { authorization: `Bearer ${key}` }) },
      body: Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const json = response.headers.get('content-type')?.startsWith('application/json');
    return { status: response.status, body: (json && text ? JSON.parse(text) : text) as Json };
  }

  /** The body of a reply that must be a success. */
  async ok(method: string, path: string, body?: unknown, key?: string): Promise<Json> {
    const reply = await this.ask(method, path, body, key);
    if (reply.status >= 300) throw new Error(`${method} ${path} got ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  /** Every item of a list, page by page. */
  async all(path: string): Promise<Json[]> {
    const items = [];
    for (let after = ''; ; ) {
      const page = await this.ok('GET', path + after);
      items.push(...page.items);
      if (page.next === null) return items;
      after = `${path.includes('?') ? '&' : '?'}after=${encodeURIComponent(page.next)}`;
    }
  }
}

/** An admin for a world from `useWorld`, which also stops it. */
export function useAdmin(world: World, config?: object) {
  const admin = new TestAdmin();
  beforeAll(async () => void (await admin.start(world, config)));
  return admin;
}
