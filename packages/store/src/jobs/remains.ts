import { foldName } from '@earshot/protocol';
import { inSlices } from '../slices.ts';
import type { Store } from '../store.ts';

const PAGE = 250;

/** The gateways whose lease has run out and that nobody has swept yet. */
export async function lapsedGateways({ link, keys, leases }: Store): Promise<string[]> {
  const all = await link.send((redis) => redis.zrange(keys.tagged('gateways'), 0, '-1'));
  const live = await leases.live();
  return all.filter((gateway) => !live.has(gateway));
}

/** Drops the directory's names that no record bears, as when a gateway died between two writes. Returns how many. */
export async function dropStaleNames(store: Store, checkpoint: () => Promise<void>): Promise<number> {
  const { link, keys, names } = store;
  let dropped = 0;
  const check = async (entry: string): Promise<void> => {
    const split = entry.indexOf('\0');
    const [folded, player] = [entry.slice(0, split), entry.slice(split + 1)];
    const borne = async (): Promise<string | undefined> => {
      const name = await link.send((redis) => redis.hget(keys.player(player).key, 'name'));
      return name !== null && foldName(name) === folded ? name : undefined;
    };
    if (await borne()) return;
    await link.send((redis) => redis.zrem(keys.tagged('names'), entry));
    const takenAgain = await borne();
    if (takenAgain) await names.list(player, takenAgain, '');
    else dropped++;
  };
  for (let from = '-'; ; ) {
    const page = await link.send((redis) => redis.zrangebylex(keys.tagged('names'), from, '+', 'LIMIT', 0, PAGE));
    await inSlices(page, check);
    await checkpoint();
    if (page.length < PAGE) return dropped;
    from = `(${page.at(-1)}`;
  }
}

export async function channelExists({ link, keys }: Store, channel: string): Promise<boolean> {
  return (await link.send((redis) => redis.exists(keys.channel(channel).key))) === 1;
}
