import type { Pos } from '@earshot/protocol';
import { forEachChunked, type Store } from '@earshot/store';
import type { PlacementOwners } from '@earshot/store/scenes/placement-owners';
import { COMMAND_RPC, type PlacementCommands, type PlayerSpec, type Spec } from './commands.ts';
import { acquire, announceTakeovers } from './ownership.ts';

/** Applies commands to this gateway's own players, and returns the ids of those who are not here. */
export interface LocalPlayers {
  apply(commands: PlacementCommands): Promise<string[]>;
}

export interface Placement {
  spec: PlayerSpec;
  /** The player's gateway, as far as is known. A heartbeat sets it, and a failed command clears it. */
  gateway: string | undefined;
  /** What that gateway has not been sent yet. */
  due: 'move' | 'all' | undefined;
}

/** The players that one game server has placed. It batches the commands for them into one message for each gateway. */
export class Placements {
  generation = 0;
  readonly #server: string;
  readonly #store: Store;
  readonly #owners: PlacementOwners;
  readonly #localPlayers: LocalPlayers;
  readonly #logError: (error: unknown) => void;
  readonly #placements = new Map<string, Placement>();
  /** The players whose owner tokens are being written to Redis. */
  readonly #acquiring = new Set<string>();
  #due = new Set<Placement>();
  /** The players who have an emit in `#commands`. */
  readonly #emitting = new Set<string>();
  #commands = new Map<string, PlacementCommands>();
  #sending: NodeJS.Immediate | undefined;

  constructor(
    server: string,
    store: Store,
    owners: PlacementOwners,
    localPlayers: LocalPlayers,
    logError: (error: unknown) => void,
  ) {
    this.#server = server;
    this.#store = store;
    this.#owners = owners;
    this.#localPlayers = localPlayers;
    this.#logError = logError;
  }

  get(id: string): Placement | undefined {
    return this.#placements.get(id);
  }

  all(): Placement[] {
    return [...this.#placements.values()];
  }

  get size(): number {
    return this.#placements.size;
  }

  /**
   * Acquires all of the players or none, then calls `commit`, and places them unless it throws. The players in
   * `takeovers` may belong to another game server.
   */
  async put(specs: Spec[], commit: () => void, takeovers: ReadonlySet<string> = new Set()): Promise<void> {
    const added = new Map<string, Placement>();
    for (const spec of specs) {
      if (this.#placements.has(spec.id) && !takeovers.has(spec.id)) continue;
      this.#acquiring.add(spec.id);
      added.set(spec.id, {
        spec: { ...spec, ownerToken: this.#owners.create(this.#server) },
        gateway: undefined,
        due: undefined,
      });
    }
    try {
      const errors: unknown[] = [];
      await forEachChunked([...added.values()], async (placement) => {
        if (errors.length > 0) return;
        const { spec } = placement;
        try {
          placement.gateway = await acquire(this.#store.rpc, this.#owners, spec, takeovers.has(spec.id));
        } catch (error) {
          errors.push(error);
        }
      });
      if (errors.length > 0) throw errors[0];
      commit();
    } catch (error) {
      for (const { spec } of added.values()) this.#undoAcquire(spec).catch(this.#logError);
      throw error;
    } finally {
      this.#acquiring.clear();
    }
    const taken = [...added.values()].map(({ spec }) => spec).filter(({ replaces }) => replaces !== undefined);
    if (specs.some(({ id }) => this.#emitting.has(id))) void this.send();
    for (const spec of specs) {
      const old = this.#placements.get(spec.id);
      const placement = added.get(spec.id) ?? old;
      if (!placement) continue;
      const { ownerToken, replaces = old?.spec.replaces } = placement.spec;
      if (old) this.#due.delete(old);
      this.adopt(Object.assign(placement, { spec: { ...spec, ownerToken, replaces } }));
    }
    // Announce the takeover only after the commands. Otherwise the old server's next heartbeat would release the players.
    if (taken.length > 0) void this.send().then(() => announceTakeovers(this.#store.rpc, this.#server, taken));
  }

  /** Drops a placement without ending it, if it still has this token. */
  forget(id: string, ownerToken: string): boolean {
    const placement = this.#placements.get(id);
    if (placement?.spec.ownerToken !== ownerToken) return false;
    this.#due.delete(placement);
    return this.#placements.delete(id);
  }

  adopt(placement: Placement): void {
    this.#placements.set(placement.spec.id, placement);
    this.#markDue(placement, 'all');
  }

  move(placement: Placement, pos: Pos, facing?: number): void {
    if (this.#emitting.has(placement.spec.id)) void this.send();
    placement.spec.pos = pos;
    if (facing !== undefined) placement.spec.facing = facing;
    this.#markDue(placement, placement.due ?? 'move');
  }

  setState(placement: Placement, state: string | undefined): void {
    placement.spec.traits = { ...placement.spec.traits, state };
    this.#markDue(placement, 'all');
  }

  /** A batch applies its emits last. A later `put` or move starts a new batch, or it could reveal a concealed emit. */
  emit({ gateway, spec }: Placement, json: string): void {
    if (!gateway) return;
    this.#commandsFor(gateway).emits.push([spec.id, json]);
    this.#emitting.add(spec.id);
  }

  /** The caller must `send` before it places anyone, or this end could be applied after a later placement. */
  async end(placement: Placement, stays: boolean): Promise<void> {
    const { gateway, spec } = placement;
    this.#placements.delete(spec.id);
    if (gateway) this.#commandsFor(gateway).ended.push([spec.id, stays]);
    await this.#owners.clear(spec.id, spec.ownerToken).catch(this.#logError);
  }

  /** Records which gateway these players are on. Returns those that this game server has not placed. */
  locate(ids: string[], gateway: string, arriving: boolean): string[] {
    for (const id of ids) {
      const placement = this.#placements.get(id);
      if (!placement || (placement.gateway === gateway && !arriving)) continue;
      placement.gateway = gateway;
      this.#markDue(placement, 'all');
    }
    return ids.filter((id) => !this.has(id));
  }

  has(id: string): boolean {
    return this.#placements.has(id) || this.#acquiring.has(id);
  }

  /** Writes the owner tokens again, since Redis may have lost them. */
  rewriteOwners(): Promise<void> {
    return forEachChunked(
      this.all(),
      async ({ spec: { id, ownerToken } }) => this.#placements.has(id) && this.#owners.set(id, ownerToken),
    );
  }

  /**
   * Sends what is due, at once. Resolves when it has been applied or has failed; the next heartbeat repairs a
   * failure.
   */
  async send(): Promise<void> {
    clearImmediate(this.#sending);
    for (const placement of this.#due) {
      const { gateway, spec, due } = placement;
      placement.due = undefined;
      if (gateway === undefined) continue;
      if (due === 'all') this.#commandsFor(gateway).placed.push(spec);
      else
        this.#commandsFor(gateway).moves.push([
          spec.id,
          ...spec.pos,
          ...(spec.facing === undefined ? [] : [spec.facing]),
        ]);
    }
    const commands = this.#commands;
    this.#due = new Set();
    this.#emitting.clear();
    this.#commands = new Map();
    this.#sending = undefined;
    await Promise.all([...commands].map(([gateway, batch]) => this.#deliver(gateway, batch)));
  }

  #undoAcquire({ id, ownerToken, replaces }: PlayerSpec): Promise<unknown> {
    const before = replaces ?? this.#placements.get(id)?.spec.ownerToken;
    return before === undefined ? this.#owners.clear(id, ownerToken) : this.#owners.set(id, before, ownerToken);
  }

  async #deliver(gateway: string, commands: PlacementCommands): Promise<void> {
    const { ids, rpc } = this.#store;
    const absent = await (gateway === ids.nodeId
      ? this.#localPlayers.apply(commands)
      : rpc.call(gateway, COMMAND_RPC, 'apply', commands)
    ).catch(this.#logError);
    for (const id of absent ?? [...commands.placed.map(({ id }) => id), ...commands.moves.map(([id]) => id)]) {
      const placement = this.#placements.get(id);
      if (placement?.gateway === gateway) placement.gateway = undefined;
    }
  }

  #markDue(placement: Placement, due: Placement['due']): void {
    placement.due = due;
    this.#due.add(placement);
    this.#sendSoon();
  }

  #commandsFor(gateway: string): PlacementCommands {
    const { generation } = this;
    const commands = this.#commands.get(gateway) ?? {
      server: this.#server,
      generation,
      placed: [],
      moves: [],
      emits: [],
      ended: [],
    };
    this.#commands.set(gateway, commands);
    this.#sendSoon();
    return commands;
  }

  #sendSoon(): void {
    this.#sending ??= setImmediate(() => void this.send());
  }
}
