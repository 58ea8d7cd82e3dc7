import { encodeMessage, type SceneSettings, SYSTEM, speakerOf } from '@earshot/protocol';
import { forEachChunked, type Store } from '@earshot/store';
import { Announcements } from '@earshot/store/jobs/announcements';
import { ExportFiles } from '@earshot/store/jobs/export-files';
import { type Queues, UnrecoverableError } from '@earshot/store/jobs/queues';
import { Tasks } from '@earshot/store/jobs/tasks';
import { AuditLog } from '@earshot/store/moderation/audit-log';
import { Reports } from '@earshot/store/moderation/reports';
import { Sanctions } from '@earshot/store/moderation/sanctions';
import { Deliveries } from '@earshot/store/webhooks/deliveries';
import { deliveryOf } from '@earshot/store/webhooks/events';
import { WebhookOutbox } from '@earshot/store/webhooks/outbox';
import { makeId } from '../../services/admin/src/jobs/ids.ts';
import { upTo } from '../support/numbers.ts';
import { until } from '../support/until.ts';

export const TEXT: string = 'word '.repeat(9).trim();

/** Seeds the store directly with the data that the admin's benchmark reads, in proportion to the number of players. */
export class SeedData {
  readonly players: number;
  /** Players who are connected besides those stored. */
  readonly online: number;
  readonly channels: number;
  /** The number of mutes, of reports, of failed deliveries, and of members in the largest channel. */
  readonly tenth: number;
  readonly #store: Store;
  readonly #queues: Queues;

  constructor(store: Store, queues: Queues, players: number) {
    this.#store = store;
    this.#queues = queues;
    this.players = players;
    this.online = Math.ceil(players * 0.03);
    this.channels = Math.ceil(players / 5);
    this.tenth = Math.ceil(players / 10);
  }

  /** Each player has a guild, an entry in the audit log and a message in `world`. */
  async fillPlayers(): Promise<void> {
    const { presence, rosters, logs, keys, channels } = this.#store;
    const audit = new AuditLog(this.#store);
    await forEachChunked(upTo(this.players), async (i) => {
      const player = `p${i}`;
      const event = encodeMessage({
        id: `w${i}`,
        channel: 'world',
        speaker: speakerOf(player, `Hero ${i}`),
        text: TEXT,
      }).json;
      await logs.append(keys.channel('world'), channels.types.world, {
        event,
        author: player,
        result: { id: `w${i}` },
      });
      await presence.claim({ player, name: `Hero ${i}`, gateway: 'gone', issuedAt: 0, listed: true });
      await presence.removeFromGateway(player, 'gone');
      await rosters.add(`guild:${i % this.channels}`, player, 'grant');
      await audit.record({ by: 'admin', action: 'kick', method: 'POST', route: '/', params: {}, player, details: {} });
    });
  }

  async fillModeration(): Promise<void> {
    const [sanctions, reports] = [new Sanctions(this.#store), new Reports(this.#store)];
    await forEachChunked(upTo(this.tenth), async (i) => {
      const [player, at] = [`p${10 * i}`, Date.now()];
      const terms = { channel: null, shadow: false, until: null, reason: 'spam' };
      await sanctions.impose({ player, kind: 'mute', by: 'admin', at, ...terms });
      const message = { id: `m${i}`, channel: 'world', from: player, name: player, text: TEXT, at };
      const parties = { reporter: `p${10 * i + 1}`, reporterName: 'Hero', player };
      const evidence = { channel: 'world', message, context: Array(10).fill(message) };
      await reports.file({
        id: `r${i}`,
        at,
        status: 'open',
        reason: 'rude',
        resolution: null,
        ...parties,
        ...evidence,
      });
    });
  }

  /** At 100,000 players, each of these reaches its limit once the benchmark has added `spare` more. */
  async fillTables(scene: SceneSettings, spare: number): Promise<void> {
    const [announcements, tasks] = [new Announcements(this.#store, this.#queues), new Tasks(this.#queues)];
    const share = Math.min(1, this.players / 100_000);
    await forEachChunked(upTo(Math.ceil(share * (1000 - spare))), async (i) => {
      await this.#store.live.set('scenes', `zone-${i}`, () => scene);
      const schedule = { cron: `${i % 60} ${i % 24} * * *`, timeZone: 'Europe/Berlin', createdAt: Date.now() };
      await announcements.add(makeId('ann'), { channel: 'world', text: TEXT, ...schedule });
    });
    await forEachChunked(upTo(Math.ceil(share * (10_000 - 3 * spare))), () =>
      tasks.submit(makeId('job'), { kind: 'cleanup' }),
    );
  }

  async crowd(channel: string): Promise<void> {
    await forEachChunked(upTo(this.tenth), (i) => this.#store.rosters.add(channel, `p${i}`, 'grant'));
  }

  /** Returns the id of a finished export of that many messages. */
  async export(messages: number): Promise<string> {
    const id = makeId('job');
    const file = await new ExportFiles(this.#store).create(id, 'jsonl');
    const line = `${encodeMessage({ id, channel: 'world', speaker: SYSTEM, text: TEXT }).json}\n`;
    for (let left = messages; left > 0; left -= 200) await file.write(line.repeat(Math.min(200, left)), []);
    await file.finish();
    return id;
  }

  /** Gives a webhook its failed deliveries, without a request to its URL. */
  async failDeliveries(webhook: string): Promise<void> {
    const deliveries = new Deliveries(this.#store, this.#queues);
    const events = upTo(this.tenth).map((i) => deliveryOf(this.#store, 'player.kicked', `{"player":"p${i}"}`));
    await new WebhookOutbox(this.#store).push(webhook, events);
    const consumer = await deliveries.consume(webhook, 64, () => Promise.reject(new UnrecoverableError('HTTP 500')));
    const allFailed = async (): Promise<boolean> => {
      await deliveries.enqueue(webhook, 1);
      return (await deliveries.count(webhook)).failed === Math.min(this.tenth, 10_000);
    };
    await until(allFailed, { what: 'the deliveries to fail', seconds: 60 }).finally(() => consumer.close());
  }
}
