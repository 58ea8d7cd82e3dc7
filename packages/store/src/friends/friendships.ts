import { type FriendState, MAX_FRIEND_REQUESTS, MAX_FRIENDS, Refusal } from '@earshot/protocol';
import { contactRefused, neverConnected } from '../logs/mailboxes.ts';
import { DueChecks } from '../processes/due-checks.ts';
import type { Store } from '../store.ts';
import type { EmitWebhook } from '../webhooks/emit.ts';
import type { Link, Links, Side } from './links.ts';

/** A change that is not finished after this long is finished by a gateway. */
const REPAIR_AFTER_MS = 3000;
const ATTEMPTS = 12;

/** The link that the other side must have. Only its sender's list holds a hidden request. */
const MIRROR: Record<Link, Link> = {
  friend: 'friend',
  sent: 'received',
  received: 'sent',
  hidden: 'none',
  none: 'none',
};

/** The side of the player who acts, then the other's. */
type Pair = [own: Side, theirs: Side];

export interface FriendPage {
  /** Each with the state that the listed player sees. */
  entries: { state: FriendState; other: Side }[];
  /** The length of the whole list. */
  total: number;
  next: string | null;
}

/**
 * Friendships and requests. A pair's two lists may be on different servers, so the list of the lower id is the
 * authority, and the other is a copy. A change records the pair as unfinished, writes the authority, copies it, and
 * clears the record. Gateways finish what stays recorded. Reading a list also repairs each pair that disagrees.
 */
export class Friendships {
  readonly #store: Store;
  readonly #links: Links;
  readonly #emit: EmitWebhook;
  readonly #unfinished: DueChecks;

  constructor(store: Store, emit: EmitWebhook) {
    this.#store = store;
    this.#links = store.links;
    this.#emit = emit;
    this.#unfinished = new DueChecks(store.redis, store.keys.tagged('friends:unfinished'));
  }

  /** Asks, or accepts. `admit` is called before asking: it throws, or returns whether to hide the request. */
  async request(player: string, other: string, admit: () => boolean): Promise<FriendState> {
    let isCounted = false;
    const [{ link }] = await this.#change(player, other, async (pair) => {
      const [own, theirs] = pair;
      if (own.link === 'friend') return true;
      if (own.blocks) throw new Refusal('conflict', 'you have blocked that player');
      if (own.link === 'received' || theirs.link === 'hidden') return this.#makeFriends(pair);
      if (theirs.name === undefined) throw neverConnected();
      const isHidden = admit() || theirs.blocks;
      if (theirs.refusesRequests) throw contactRefused();
      if (own.link === 'sent' || (own.link === 'hidden' && isHidden)) return true;
      if (own.link === 'none' && !isCounted) await this.#requireMayAsk(own, other);
      isCounted = true;
      return isHidden
        ? (await this.#links.write(own, theirs, 'hidden')) === 'written'
        : this.#writeAuthority(pair, 'sent');
    });
    // Drop the oldest requests, so that strangers cannot fill the list and block new ones.
    for (const asker of await this.#links.askersBeyond(other, MAX_FRIEND_REQUESTS)) {
      await this.#change(
        other,
        asker,
        async (pair) => pair[0].link !== 'received' || this.#writeAuthority(pair, 'none'),
      );
    }
    return link === 'friend' ? 'friend' : 'sent';
  }

  /** Makes two players friends without a request, whatever their rules. Neither need have connected yet. */
  async add(player: string, other: string): Promise<void> {
    await this.#change(player, other, async (pair) => {
      if (pair.some(({ blocks }) => blocks)) throw new Refusal('conflict', 'one of the players blocks the other');
      return pair[0].link === 'friend' || this.#makeFriends(pair);
    });
  }

  /** Ends a friendship, or a request in either direction. */
  async remove(player: string, other: string): Promise<void> {
    await this.#change(player, other, async (pair) => {
      const [own, theirs] = pair;
      if (own.link === 'hidden') return (await this.#links.write(own, theirs, 'none')) === 'written';
      return own.link === 'none' || this.#writeAuthority(pair, 'none');
    });
  }

  async removeAll(player: string): Promise<void> {
    for (const other of (await this.#links.of(player)).keys()) await this.remove(player, other);
  }

  /** Runs `write`, which adds a block, and ends what was between the two players. */
  block<Result>(player: string, other: string, write: () => Promise<Result>): Promise<Result> {
    return this.#withRepairCheck(player, other, async () => {
      const result = await write();
      await this.#settle(player, other);
      return result;
    });
  }

  /** A page of a player's list, in order of id. */
  async page(player: string, after: string | undefined, limit: number): Promise<FriendPage> {
    const [links, live] = await Promise.all([this.#links.of(player), this.#store.leases.live()]);
    const rest = [...links.keys()].filter((id) => after === undefined || id > after).sort();
    const ids = rest.slice(0, limit);
    const entries: FriendPage['entries'] = [];
    const lagging: string[] = [];
    for (let other of await this.#links.sides(ids, player)) {
      let link = links.get(other.player)!;
      if (!agree(link, other.link) || (other.blocks && link !== 'hidden')) {
        [{ link }, other] = await this.#change(player, other.player, async () => true);
      }
      const isPresent = live.has(other.gateway ?? '') && !other.chosen.invisible;
      if (link === 'friend' && other.online !== isPresent) lagging.push(other.player);
      if (link !== 'none') entries.push({ state: link === 'hidden' ? 'sent' : link, other });
    }
    await Promise.all(lagging.map((id) => this.#store.friendPresence.checkLater(id)));
    return { entries, total: links.size, next: rest.length > limit ? ids.at(-1)! : null };
  }

  /** Finishes the changes that a fault has cut short. */
  repair(): Promise<void> {
    return this.#unfinished.run((check) => {
      const [player, other] = JSON.parse(check);
      return this.#settle(player, other);
    });
  }

  async #requireMayAsk({ player, friendCount }: Side, other: string): Promise<void> {
    if (friendCount >= MAX_FRIENDS) throw tooManyFriends();
    if ((await this.#links.countSent(player)) >= MAX_FRIEND_REQUESTS) {
      throw new Refusal('full', `you have ${MAX_FRIEND_REQUESTS} open requests; withdraw one first`);
    }
    const retryAfterMs = await this.#links.countRequest(player, other);
    if (retryAfterMs === 0) return;
    throw new Refusal('rate_limited', `you have asked too often; try again in ${retryAfterMs} ms`, { retryAfterMs });
  }

  /** Always returns false, so that the pair is read again. The write is undone if a list has just become full. */
  async #makeFriends(pair: Pair): Promise<false> {
    if (pair.some(({ friendCount }) => friendCount >= MAX_FRIENDS)) throw tooManyFriends();
    await this.#writeAuthority(pair, 'friend');
    return false;
  }

  /** Writes the authority, given the acting player's new link. Returns false if another change came first. */
  async #writeAuthority([own, theirs]: Pair, link: Link): Promise<boolean> {
    const writing =
      own.player < theirs.player ? this.#links.write(own, theirs, link) : this.#links.write(theirs, own, MIRROR[link]);
    return (await writing) === 'written';
  }

  /** Calls `step` with a pair that agrees, until it returns true. Returns the pair after that. */
  #change(player: string, other: string, step: (pair: Pair) => Promise<boolean>): Promise<Pair> {
    return this.#withRepairCheck(player, other, async () => {
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (await step(await this.#settle(player, other))) return this.#settle(player, other);
      }
      throw contended();
    });
  }

  async #withRepairCheck<Result>(player: string, other: string, work: () => Promise<Result>): Promise<Result> {
    const check = JSON.stringify([player, other, this.#store.ids.next()]);
    const time = await this.#unfinished.add(check, REPAIR_AFTER_MS);
    const result = await work().catch(async (error) => {
      // Only `unavailable` can leave the two sides in disagreement, so other refusals need no repair.
      if (error instanceof Refusal && error.code !== 'unavailable') await this.#unfinished.finish(check, time);
      throw error;
    });
    await this.#unfinished.finish(check, time);
    return result;
  }

  /** Brings the two sides into agreement, and returns them. Any number of processes may do this at once. */
  async #settle(player: string, other: string): Promise<Pair> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const read = await Promise.all([this.#links.sides([player], other), this.#links.sides([other], player)]);
      const [own, theirs] = read.flat() as Pair;
      const [authority, copy] = player < other ? [own, theirs] : [theirs, own];
      if (mustEnd(authority, copy)) await this.#links.write(authority, copy, 'none');
      else if (mustEnd(copy, authority)) await this.#copy(authority, copy, 'none');
      else if (agree(authority.link, copy.link)) return [own, theirs];
      else await this.#copy(authority, copy, MIRROR[authority.link]);
    }
    throw contended();
  }

  /** A copy that has no room for another friend undoes the change. */
  async #copy(authority: Side, copy: Side, link: Link): Promise<void> {
    const outcome = await this.#links.write(copy, authority, link);
    if (outcome === 'full') await this.#links.write(authority, copy, MIRROR[copy.link]);
    if (outcome !== 'written' || (link !== 'friend' && copy.link !== 'friend')) return;
    const type = link === 'friend' ? 'friendship.created' : 'friendship.ended';
    await this.#emit(type, { player: authority.player, friend: copy.player });
  }
}

function agree(one: Link, other: Link): boolean {
  return MIRROR[one] === (other === 'hidden' ? 'none' : other);
}

/** Whether a block ends this side's link. A hidden request stays, since ending it would reveal the block. */
function mustEnd({ link, blocks }: Side, other: Side): boolean {
  return link !== 'none' && (blocks || (other.blocks && link !== 'hidden'));
}

function tooManyFriends(): Refusal {
  return new Refusal('full', `a player may have at most ${MAX_FRIENDS} friends`);
}

function contended(): Refusal {
  return new Refusal('unavailable', 'the friendship is being changed by someone else; try again');
}
