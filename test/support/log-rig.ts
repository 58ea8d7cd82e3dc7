import { randomUUID } from 'node:crypto';
import { resolveSettings } from '@earshot/protocol';
import { openStore, type Store } from '@earshot/store';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { afterAll, beforeAll, vi } from 'vitest';
import { Metrics } from '../../services/gateway/src/metrics.ts';
import { Sessions } from '../../services/gateway/src/sessions/sessions.ts';
import type { Connection } from '../../services/gateway/src/transport/connection.ts';
import { startRedis, type TestRedis } from './redis.ts';
import type { Json } from './test-player.ts';

type Listener = (payload: Buffer) => void;

/** The gateway's logs without a gateway: a real Redis, sessions without sockets, and pub/sub that a test can disturb. */
class LogRig {
  readonly logger = pino({ level: 'silent' });
  readonly metrics = new Metrics(new Registry());
  readonly sessions = new Sessions();
  store!: Store;
  /** By topic. Each decides when, and how often, a notice reaches its feed. */
  readonly disturbances = new Map<string, (deliver: () => void) => void>();
  private redis!: TestRedis;
  private slots = 0;

  async start() {
    this.redis = await startRedis();
    this.store = await openStore(resolveSettings({ redis: { url: this.redis.url } }), this.logger);
    const subscribe = this.store.bus.subscribe.bind(this.store.bus);
    vi.spyOn(this.store.bus, 'subscribe').mockImplementation((topic: string, listener: Listener) =>
      subscribe(topic, (payload) => {
        const deliver = () => listener(Buffer.from(payload));
        (this.disturbances.get(topic) ?? deliver)(deliver);
      }),
    );
  }

  async stop() {
    await this.store.close();
    await this.redis.stop();
  }

  /** A welcomed session whose events are collected. Set `outbox.backlog` to make it a slow reader. */
  session(id: string = randomUUID()) {
    const events: Json[] = [];
    const outbox = {
      slot: this.slots++,
      backlog: 0,
      send: (event: object) => events.push(event),
      push: (bytes: Buffer) => events.push(...JSON.parse(`[${bytes}]`)),
    };
    const connection = { outbox, budget: { backgroundWaitMs: 0 }, charge() {} };
    const session = this.sessions.open(connection as unknown as Connection, { sub: id, exp: 2 ** 40 });
    session.welcomed = true;
    /** Each message as its text, and any other event as its type. */
    const story = () => events.filter(({ type }) => type !== 'member').map(({ type, text }) => text ?? type);
    return { id, session, outbox, events, story };
  }

  /** Appends a message, and returns its cursor. */
  async say(channel: string, text: string, history = 1000) {
    const id = this.store.ids.next();
    const event = JSON.stringify({ type: 'message', id, channel, text });
    const retention = { ...this.store.channels.typeOf(channel), history };
    const outcome = await this.store.logs.append(this.store.keys.channel(channel), retention, {
      event,
      kind: 'system',
      result: { id },
    });
    return (outcome as { cursor: string }).cursor;
  }
}

export function useLogRig() {
  const rig = new LogRig();
  beforeAll(() => rig.start());
  afterAll(() => rig.stop());
  return rig;
}
