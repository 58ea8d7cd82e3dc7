import { setTimeout as sleep } from 'node:timers/promises';
import type { ErasureTask } from '@earshot/protocol';
import { connectionsOf, type PlayerRecord } from '@earshot/store';
import { Friendships } from '@earshot/store/friends/friendships';
import { ExportFiles } from '@earshot/store/jobs/export-files';
import { PlayerEraser } from '@earshot/store/jobs/player-eraser';
import { eraseFromModeration } from '@earshot/store/moderation/erasure';
import { Sanctions, sanctionsIn } from '@earshot/store/moderation/sanctions';
import { webhookTable } from '@earshot/store/webhooks/events';
import { between, type Counts, type JobParts, type Progress } from './job.ts';

const OFFLINE_POLL_MS = 50;
const OFFLINE_POLLS = 300;
/** Longer than a gateway buffers webhook events before it writes them to Redis. */
const SETTLE_MS = 250;

/**
 * Erases a player. It deletes the record last, so that a retry can start over and can tell whether the player came
 * back.
 */
export class Eraser {
  readonly #parts: JobParts;
  readonly #playerEraser: PlayerEraser;
  readonly #files: ExportFiles;
  readonly #friendships: Friendships;
  readonly #sanctions: Sanctions;

  constructor(parts: JobParts) {
    this.#parts = parts;
    this.#playerEraser = new PlayerEraser(parts.store);
    // `player.erased` stands for the end of all the player's friendships.
    this.#friendships = new Friendships(parts.store, async () => {});
    this.#files = new ExportFiles(parts.store);
    this.#sanctions = new Sanctions(parts.store);
  }

  async run(task: ErasureTask, progress: Progress): Promise<Counts> {
    const { player } = task;
    const before = await this.#disconnect(player, progress);
    // A retry needs the record to find the other data. So that deletion must reach a replica before the record goes.
    const counts = await this.#playerEraser.replicated(() => this.#eraseAllButRecord(task, before, progress));
    await this.#playerEraser.replicated(() => this.#eraseRecord(task, before));
    await this.#parts.events.emit('player.erased', { player });
    return counts;
  }

  async #eraseAllButRecord(task: ErasureTask, before: PlayerRecord, progress: Progress): Promise<Counts> {
    const { player, keepSanctions } = task;
    const { store } = this.#parts;
    const channels = this.#channelsOf(before);
    for (const channel of channels) await store.rosters.remove(channel, player, 'left');
    await this.#friendships.removeAll(player);
    const messages = await this.#playerEraser.eraseTraces(player, between(progress, 0.05, 0.85));
    await eraseFromModeration(store, player);
    if (!keepSanctions) for (const sanction of sanctionsIn(player, before)) await this.#sanctions.lift(sanction);
    await progress(0.9);
    const exports = await this.#files.deleteThoseWith(player);
    const webhookEvents = await this.#purgeWebhooks(player);
    return { messages, channels: channels.length, exports, webhookEvents };
  }

  async #eraseRecord({ player, keepSanctions }: ErasureTask, before: PlayerRecord): Promise<void> {
    const { record } = await this.#parts.store.players.load(player);
    const untouched = record.generation === before.generation && this.#channelsOf(record).length === 0;
    if (!untouched || !(await this.#playerEraser.eraseRecord(player, record, keepSanctions))) {
      throw new Error('the player connected or was changed during the erasure; ban them, or revoke their tokens');
    }
  }

  /** Returns the record once no op of the player's can still be running. */
  async #disconnect(player: string, progress: Progress): Promise<PlayerRecord> {
    const { players, leases } = this.#parts.store;
    for (let polls = 0; polls < OFFLINE_POLLS; polls++) {
      const { record } = await players.load(player);
      if (record.gateway === undefined || connectionsOf(record, await leases.live()).length === 0) {
        if (Date.now() - (record.seenAt ?? 0) < SETTLE_MS || polls > 0) await sleep(SETTLE_MS);
        return record;
      }
      if (record.kicked < record.generation) await players.change(player, { kicked: record.generation });
      await sleep(OFFLINE_POLL_MS);
      await progress(0);
    }
    throw new Error('the player is still connected');
  }

  #channelsOf({ channels }: PlayerRecord): string[] {
    return [...channels.keys()].filter((channel) => this.#parts.store.channels.hasType(channel));
  }

  async #purgeWebhooks(player: string): Promise<number> {
    const { store, deliveries } = this.#parts;
    // Quotes inside a text are escaped, so these match fields and never what someone typed.
    const mentions = ['player', 'from', 'reporter', 'friend', 'actor'].map(
      (field) => `"${field}":${JSON.stringify(player)}`,
    );
    let purged = 0;
    for (const webhook of (await webhookTable(store).all()).keys()) {
      purged += await deliveries.purge(webhook, (body) => mentions.some((mention) => body.includes(mention)));
    }
    return purged;
  }
}
