import { Refusal } from '@earshot/protocol';
import type { Store } from '@earshot/store';
import type { Handlers } from '../wire/dispatch.ts';
import { fitReply } from '../wire/pages.ts';

/** A block is in force on this connection by the time that it is acknowledged. */
export function blockHandlers(store: Store, limit: number): Handlers {
  return {
    async block(player, { player: other }) {
      if (other === player.id) throw new Refusal('bad_request', 'you cannot block yourself');
      await store.players.block(player.id, other, limit);
      await player.mailbox.feed.check();
    },
    async unblock(player, { player: other }) {
      await store.players.unblock(player.id, other);
      await player.mailbox.feed.check();
    },
    blocks(player, { after }) {
      const rest = [...(player.blocks ?? [])].filter((id) => after === undefined || id > after).sort();
      const players = fitReply(rest);
      return { players, next: players.length < rest.length ? players.at(-1)! : null };
    },
  };
}
