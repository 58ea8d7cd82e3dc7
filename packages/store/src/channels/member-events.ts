import { setImmediate } from 'node:timers/promises';
import type { WebhookEventType } from '@earshot/protocol';
import type { Logger } from 'pino';
import { DueChecks } from '../processes/due-checks.ts';
import type { Script } from '../redis/connection.ts';
import type { StoreCore } from '../store-core.ts';
import { bodyOf, type WebhookEvent, WebhookEvents, type WebhookRow, webhookTable } from '../webhooks/events.ts';

/** Longer than a process waits for Redis, so that by then its script has run or been given up. */
const RECOVER_AFTER_MS = 10_000;

/** What `recordEvent` in `ROSTER_LUA` writes. It stands for one event for each player. */
interface JournalEntry {
  type: WebhookEventType;
  players: string[];
  details: object;
  at: string;
}

/**
 * Emits the `member.*` webhook events, even if the process dies just after the change.
 *
 * On a Cluster, no script can write both a roster and a webhook's outbox. So the roster's script writes its events to a
 * journal in the channel's slot, and they are moved from there. The journal is listed before the script runs, so a
 * worker finds one that was left behind. An event that is moved twice has the same id both times.
 */
export class MemberEvents {
  readonly #store: StoreCore;
  readonly #logger: Logger;
  readonly #events: WebhookEvents;
  readonly #unsent: DueChecks;
  #nextRead: Promise<Map<string, WebhookRow>> | undefined;

  constructor(store: StoreCore, logger: Logger) {
    this.#store = store;
    this.#logger = logger;
    this.#events = new WebhookEvents(store, 'traffic');
    this.#unsent = new DueChecks(store.redis, store.keys.tagged('members:unsent'));
  }

  /** Runs a script that changes a roster. `emitted` resolves when its events are queued or left to a worker. */
  async run<Reply>(
    channel: string,
    script: Script<Reply>,
    keys: string[],
    args: (string | number)[],
  ): Promise<{ reply: Reply; emitted?: Promise<void> }> {
    const webhooks = await this.#readWebhooks();
    const isWanted = [...webhooks.values()].some(({ events }) => events.some((type) => type.startsWith('member.')));
    if (!isWanted) return { reply: await script(keys, args) };

    const id = this.#store.ids.next();
    const check = JSON.stringify([channel, id]);
    const dueAt = await this.#unsent.add(check, RECOVER_AFTER_MS);
    const reply = await script([...keys, this.#journalKey(channel, id)], args);
    const emitted = this.#move(channel, id, webhooks)
      .then(() => this.#unsent.finish(check, dueAt))
      .catch(() => this.#logger.warn({ channel }, 'could not queue a member event; a worker will try again'));
    return { reply, emitted };
  }

  /** Queues the events that other processes left in journals. */
  recover(): Promise<void> {
    return this.#unsent.run(async (check) => {
      const [channel, id] = JSON.parse(check);
      await this.#move(channel, id, await this.#readWebhooks());
    });
  }

  /** The calls of one turn of the event loop share a read. It starts after them, so it misses no earlier webhook. */
  #readWebhooks(): Promise<Map<string, WebhookRow>> {
    this.#nextRead ??= setImmediate().then(() => {
      this.#nextRead = undefined;
      return webhookTable(this.#store).all();
    });
    return this.#nextRead;
  }

  async #move(channel: string, id: string, webhooks: Map<string, WebhookRow>): Promise<void> {
    const { redis } = this.#store;
    const journal = this.#journalKey(channel, id);
    const events: WebhookEvent[] = [];
    for (const json of await redis.send((client) => client.lrange(journal, 0, -1))) {
      const { type, players, details, at }: JournalEntry = JSON.parse(json);
      for (const player of players) {
        const body = bodyOf(type, JSON.stringify({ channel, player, ...details }), Number(at));
        events.push({ type, id: `evt_${id}_${events.length}`, body });
      }
    }
    if (events.length === 0) return;
    await this.#events.push(webhooks, events);
    await redis.send((client) => client.unlink(journal));
  }

  #journalKey(channel: string, id: string): string {
    return `${this.#store.keys.channel(channel).key}:events:${id}`;
  }
}
