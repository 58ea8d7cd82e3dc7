import { setTimeout as sleep } from 'node:timers/promises';
import { CloseCode, compareCursors, Refusal } from '@earshot/protocol';
import { type Claim, type Denial, inForce, inSlices, type PlayerRecord, type Store } from '@earshot/store';
import type { Logger } from 'pino';
import type { Connection } from './connection.ts';
import type { Handlers, OpOf } from './dispatch.ts';
import { unexpected } from './faults.ts';
import type { Feeds } from './feeds.ts';
import type { Mailbox } from './mailbox.ts';
import type { Memberships } from './memberships.ts';
import { Player } from './player.ts';
import { Dismissal, type VerifyToken } from './tokens.ts';

/** How long a new connection waits for the one it replaces to hand over its rate limits and its read whispers. */
const HANDOVER_MS = 250;
const HANDOVER_STEP_MS = 10;

const DENIALS: Record<Denial | 'kicked', [CloseCode, string]> = {
  banned: [CloseCode.banned, 'you are banned'],
  revoked: [CloseCode.badToken, 'the token was revoked'],
  replaced: [CloseCode.replaced, 'replaced by a newer connection'],
  kicked: [CloseCode.kicked, 'kicked'],
};

/** The parts of a gateway that follow a player's life. */
export interface PlayerListener {
  /** The player's blocks and mutes have been set, for the first time or again. */
  recordCopied?(player: Player): void;
  /** Right after `welcome`, and again whenever the player's record may have changed. */
  recordRead?(player: Player, record: PlayerRecord): void | Promise<void>;
  welcomed?(player: Player): void;
  tokenRefreshed?(player: Player): void;
  /** The connection is over, and none of its ops is running. */
  ended?(player: Player): void;
}

export interface SessionParts {
  store: Store;
  feeds: Feeds;
  memberships: Memberships;
  verifyToken: VerifyToken;
  listeners: PlayerListener[];
  logger: Logger;
}

/** Signs players in, keeps each one's copy of its record current, and clears up after it. */
export class Sessions {
  readonly #parts: SessionParts;
  /** The newest connection of each player. */
  readonly #players = new Map<string, Player>();
  /** Those whose presence has yet to be released, as when they left while Redis was away. */
  readonly #departed = new Set<Player>();

  constructor(parts: SessionParts) {
    this.#parts = parts;
    parts.store.bus.onRestored(() => this.#releaseGhosts().catch(unexpected(parts.logger, 'could not check the roll')));
  }

  readonly handlers: Handlers = {
    refresh: (player, { token }) => this.#refresh(player, token),
    ping: () => {},
  };

  get players(): ReadonlyMap<string, Player> {
    return this.#players;
  }

  async hello(connection: Connection, { token, resume = {}, ref }: OpOf<'hello'>): Promise<void> {
    try {
      const player = new Player(connection, await this.#parts.verifyToken(token));
      connection.player = player;
      await this.#signIn(player, resume);
    } catch (error) {
      if (!(error instanceof Refusal)) this.#parts.logger.error({ err: error }, 'a sign-in failed');
      const { code, message } = error instanceof Refusal ? error : new Refusal('unavailable', 'the gateway failed');
      connection.outbox.send({ type: 'error', ref, code, message });
      connection.close(
        error instanceof Dismissal ? error.closeCode : CloseCode.unavailable,
        message.replace(/[^ -~]/g, '?').slice(0, 120),
      );
    }
  }

  async reload(player: Player): Promise<void> {
    const { record, blocks } = await this.#parts.store.players.load(player.id);
    if (!player.welcomed) return;
    const denial = denialOf(player, record);
    if (denial) return player.connection.close(...DENIALS[denial]);
    // Redis lost the presence, or another gateway took this one for dead.
    const current =
      record.generation === player.generation && record.gateway ? { record, blocks } : await this.#claim(player);
    if (typeof current === 'string') return player.connection.close(...DENIALS[current]);
    if (current.record !== record) this.#announce(player, current.record);
    this.#copy(player, current);
    await this.#act(player, current.record);
  }

  confirm(player: Player, cursor: string): void {
    const mailbox = player.mailbox.feed as Mailbox;
    if (
      !(
        /^\d{1,15}-\d{1,15}$/.test(cursor) &&
        compareCursors(cursor, mailbox.delivered) > 0 &&
        compareCursors(cursor, mailbox.cursor) <= 0
      )
    )
      return;
    mailbox.delivered = cursor;
    this.#parts.store.players
      .markDelivered(player.id, cursor)
      .catch(unexpected(this.#parts.logger, 'could not mark whispers as read'));
  }

  end(player: Player): void {
    if (player.welcomed) for (const listener of this.#parts.listeners) listener.ended?.(player);
    player.welcomed = false;
    for (const reader of player.readers) this.#parts.feeds.stop(reader);
    if (this.#players.get(player.id) === player) this.#players.delete(player.id);
    if (player.claimed) void this.#release(player);
  }

  releaseDeparted(): Promise<void> {
    return inSlices([...this.#departed], (player) => this.#release(player));
  }

  async #signIn(player: Player, resume: Record<string, string>): Promise<void> {
    const { store, feeds, memberships, listeners } = this.#parts;
    const mailbox = feeds.readMailbox(player).feed;
    await mailbox.subscribed;
    const claim = await this.#claim(player);
    if (typeof claim === 'string') throw new Dismissal(...DENIALS[claim]);
    mailbox.open(claim.record.head, claim.record.rev);
    const handedOver = claim.displaced !== undefined && (await changeOf(mailbox, claim.record.rev));
    const { record, blocks } = handedOver ? await store.players.load(player.id) : claim;
    this.#copy(player, { record, blocks });
    mailbox.delivered = record.delivered;

    const names = [
      ...(player.isServer ? [] : ['world']),
      ...[...record.channels.keys()].filter((name) => memberships.hasType(name)),
    ];
    const heads = await Promise.all(names.map((channel) => memberships.enrol(player, channel)));
    const channels: Record<string, string> = {};
    for (const { feed } of player.readers) {
      const { channel } = feed.log;
      channels[channel] = resume[channel] ?? heads[names.indexOf(channel)] ?? record.delivered;
    }
    const denial = denialOf(player, record);
    if (denial) throw new Dismissal(...DENIALS[denial]);

    player.outbox.send({
      type: 'welcome',
      player: player.id,
      name: player.name,
      channels,
      expiresAt: player.expiresAt,
    });
    player.welcomed = true;
    for (const reader of player.readers) reader.start(channels[reader.feed.log.channel]!);
    if (resume.whisper) this.confirm(player, resume.whisper);
    this.#announce(player, record);
    for (const listener of listeners) listener.welcomed?.(player);
    // The mailbox passes over players who are not yet welcomed, so a change in the meantime is made up for here.
    await (mailbox.rev > record.rev ? this.reload(player) : this.#act(player, record));
  }

  async #claim(player: Player): Promise<Claim | Denial> {
    const { store } = this.#parts;
    const { id, name, issuedAt, generation } = player;
    player.claimed = true;
    const claim = await store.presence.claim({
      player: id,
      name,
      issuedAt,
      generation,
      gateway: store.ids.boot,
      listed: !player.isServer,
    });
    if (typeof claim === 'string') return claim;
    if (generation === undefined) this.#players.set(id, player);
    player.generation = claim.record.generation;
    return claim;
  }

  #copy(player: Player, { record, blocks }: Pick<Claim, 'record' | 'blocks'>): void {
    player.blocks = blocks.length > 0 ? new Set(blocks) : undefined;
    player.mutes = record.mutes.size > 0 ? record.mutes : undefined;
    player.revokedAt = record.revokedAt;
    player.allowance.assume(record.debts);
    for (const listener of this.#parts.listeners) listener.recordCopied?.(player);
  }

  async #act(player: Player, record: PlayerRecord): Promise<void> {
    const known = player.invitations;
    const open = [...record.invitations].filter(
      ([, { from, expiresAt }]) => expiresAt > Date.now() && player.hears(from, false),
    );
    player.invitations = open.length > 0 ? new Map(open) : undefined;
    for (const [channel, invitation] of open) {
      if (known?.get(channel)?.expiresAt !== invitation.expiresAt)
        player.outbox.send({ type: 'invite', channel, ...invitation });
    }
    await this.#parts.memberships.followAll(player, record.channels);
    for (const listener of this.#parts.listeners) if (player.welcomed) await listener.recordRead?.(player, record);
  }

  #announce(player: Player, record: PlayerRecord): void {
    this.#parts.store.presence
      .announce(player.id, record, 'online')
      .catch(unexpected(this.#parts.logger, 'could not announce a player'));
  }

  async #refresh(player: Player, token: string): Promise<void> {
    const claims = await this.#parts.verifyToken(token);
    const fresh = new Player(player.connection, claims);
    if (fresh.id !== player.id || fresh.isServer !== player.isServer)
      throw new Refusal('forbidden', 'the token is for another player or role');
    if (fresh.issuedAt < player.revokedAt) throw new Refusal('forbidden', 'the token was revoked');
    if (fresh.name !== player.name) {
      fresh.generation = player.generation;
      await this.#claim(fresh);
    }
    player.adopt(claims);
    for (const listener of this.#parts.listeners) listener.tokenRefreshed?.(player);
  }

  /** A Redis that lost its newest writes may have forgotten that some players left. */
  async #releaseGhosts(): Promise<void> {
    const { store, feeds } = this.#parts;
    const { presence, ids } = store;
    await this.releaseDeparted();
    await inSlices(await presence.rollOf(ids.boot), async (id) => {
      if (!feeds.hasMailbox(id)) await Promise.all([presence.strikeOff(id, ids.boot), presence.release(id, ids.boot)]);
    });
  }

  async #release(player: Player): Promise<void> {
    const { store, feeds, logger } = this.#parts;
    const { id, generation } = player;
    const alone = !feeds.hasMailbox(id);
    this.#departed.add(player);
    try {
      await Promise.all([
        alone && store.presence.strikeOff(id, store.ids.boot),
        (alone || generation !== undefined) &&
          store.presence.release(id, store.ids.boot, generation, player.allowance.debts(Date.now())),
      ]);
      this.#departed.delete(player);
    } catch (error) {
      unexpected(logger, 'could not release a player')(error);
    }
  }
}

function denialOf({ generation = 0, issuedAt }: Player, record: PlayerRecord): Denial | 'kicked' | undefined {
  if (inForce(record.ban, Date.now())) return 'banned';
  if (issuedAt < record.revokedAt) return 'revoked';
  if (record.generation > generation) return 'replaced';
  return record.kicked >= generation ? 'kicked' : undefined;
}

/** Whether the player's record changed within the time allowed for a handover. */
async function changeOf(mailbox: Mailbox, rev: number): Promise<boolean> {
  for (let waited = 0; waited < HANDOVER_MS && mailbox.rev <= rev; waited += HANDOVER_STEP_MS)
    await sleep(HANDOVER_STEP_MS);
  return mailbox.rev > rev;
}
