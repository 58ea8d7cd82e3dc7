import { inSlices, type Store } from '@earshot/store';
import type { Logger } from 'pino';
import { unexpected } from '../faults.ts';
import type { Feeds } from '../logs/feeds.ts';
import type { Player } from './player.ts';

/** Tells Redis who has left, however long that takes. */
export class Departures {
  readonly #store: Store;
  readonly #feeds: Feeds;
  readonly #failed: (error: unknown) => void;
  readonly #untold = new Set<Player>();

  constructor(store: Store, feeds: Feeds, logger: Logger) {
    this.#store = store;
    this.#feeds = feeds;
    this.#failed = unexpected(logger, 'could not release a player');
    store.bus.onRestored(() => this.#releaseGhosts().catch(this.#failed));
  }

  async release(player: Player): Promise<void> {
    const { presence, ids } = this.#store;
    const { id, generation } = player;
    const alone = !this.#feeds.hasMailbox(id);
    this.#untold.add(player);
    try {
      await Promise.all([
        alone && presence.strikeOff(id, ids.boot),
        // Without a generation, a release ends whichever connection the player has on this gateway.
        (alone || generation !== undefined) &&
          presence.release(id, ids.boot, generation, player.allowance.debts(Date.now())),
      ]);
      this.#untold.delete(player);
    } catch (error) {
      this.#failed(error);
    }
  }

  retry(): Promise<void> {
    return inSlices([...this.#untold], (player) => this.release(player));
  }

  /** A Redis that lost its newest writes may have forgotten that some players left. */
  async #releaseGhosts(): Promise<void> {
    const { presence, ids } = this.#store;
    await this.retry();
    await inSlices(await presence.rollOf(ids.boot), async (id) => {
      if (!this.#feeds.hasMailbox(id))
        await Promise.all([presence.strikeOff(id, ids.boot), presence.release(id, ids.boot)]);
    });
  }
}
