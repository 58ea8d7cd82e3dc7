import { grantsScene, Refusal } from '@earshot/protocol';
import type { Store } from '@earshot/store';
import { defineContract } from '@earshot/store/processes/rpc';
import { PlacementOwners } from '@earshot/store/scenes/placement-owners';
import type { Logger } from 'pino';
import { logUnlessUnavailable } from '../errors.ts';
import type { Lines, LinesListener } from '../scenes/lines.ts';
import { requireGrant } from '../scenes/occupants.ts';
import type { Session, SessionListener } from '../sessions/session.ts';
import type { SessionMap } from '../sessions/session-map.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { PLACEMENT_RPC, type PlacementHeartbeat } from './commands.ts';
import type { ControlledPlayers } from './controlled-players.ts';
import { Placements } from './placements.ts';
import { GameServerState, type HandoverSnapshot } from './state.ts';

const SWEEP_MS = 250;
/** After connecting, a game server has this long to restore the placements that were lost with a dead gateway. */
const RESTORING_MS = 5000;

interface ServerConnection {
  server: string;
  generation: number;
}

/** What a stopping gateway sends to another about one game server. */
interface Transfer extends ServerConnection {
  /** How much of its grace period has passed. */
  awayMs: number;
  snapshot: HandoverSnapshot;
}

const HANDOVER_RPC = defineContract<{
  /** Gives up the game server's state, if it belongs to an older connection. */
  handOver(connection: ServerConnection): HandoverSnapshot | undefined;
  /** Returns false if the gateway is stopping too. */
  takeOver(transfer: Transfer): boolean;
}>('handover');

/** The game servers whose state is on this gateway: those that are connected, and those in their grace period. */
export class GameServers implements SessionListener, LinesListener {
  readonly #store: Store;
  readonly #lines: Lines;
  readonly #controlledPlayers: ControlledPlayers;
  readonly #owners: PlacementOwners;
  readonly #logError: (error: unknown) => void;
  readonly #states = new Map<string, GameServerState>();
  readonly #attaching: SessionMap<Promise<void>>;
  readonly #timer: NodeJS.Timeout;
  #isStopping = false;

  constructor(store: Store, sessions: Sessions, lines: Lines, controlledPlayers: ControlledPlayers, logger: Logger) {
    this.#store = store;
    this.#lines = lines;
    this.#controlledPlayers = controlledPlayers;
    this.#owners = new PlacementOwners(store);
    this.#logError = logUnlessUnavailable(logger, 'could not update the state of a game server');
    this.#attaching = sessions.createMap();
    this.#timer = setInterval(() => this.#sweep(), SWEEP_MS).unref();
    sessions.addListener(this);
    lines.addListener(this);
    store.rpc.serve(PLACEMENT_RPC, {
      heartbeat: (heartbeat, from) => this.#answerHeartbeat(heartbeat, from),
      hasPlaced: ({ server, id }) => this.#states.get(server)?.placements.has(id),
      takenOver: (takeover) => this.#states.get(takeover.server)?.giveUp(takeover),
    });
    store.rpc.serve(HANDOVER_RPC, {
      handOver: (connection, from) => (from === store.ids.nodeId ? undefined : this.#handOver(connection)),
      takeOver: (transfer) => this.#takeOver(transfer),
    });
    store.bus.onRestored(() => {
      for (const { placements } of this.#states.values()) placements.rewriteOwners().catch(this.#logError);
    });
  }

  /** Throws unless this is the game server's newest connection. */
  require(session: Session): GameServerState {
    const state = this.#stateOf(session);
    if (!state) throw new Refusal('conflict', 'this game server has a newer connection');
    return state;
  }

  /** Checks access to a scene, and sends pending commands, so that a query sees the game server's own moves. */
  prepareQuery(session: Session, scene: string): void {
    requireGrant(session, scene);
    this.#lines.geometryOf(scene);
    void this.require(session).placements.send();
  }

  /** Attaches a new connection to its state, once. */
  recordRead(session: Session): Promise<void> | undefined {
    if (!session.isServer) return undefined;
    const attaching = this.#attaching.get(session) ?? this.#attach(session);
    this.#attaching.set(session, attaching);
    return attaching;
  }

  tokenRefreshed(session: Session): void {
    this.#enforceGrants(session);
  }

  ended(session: Session): void {
    this.#stateOf(session)?.setSession(undefined);
  }

  scenesChanged(): void {
    for (const state of this.#states.values()) state.dropWhere((scene) => !this.#lines.exists(scene));
  }

  /** From now on, this gateway takes over no state from others. */
  beginStopping(): void {
    this.#isStopping = true;
  }

  /** Transfers every state to another gateway, where it waits for its game server. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(
      [...this.#states.values()].map(async (state) => {
        if (state.size > 0) await this.#transfer(state).catch(this.#logError);
        this.#forget(state);
        state.handOver();
      }),
    );
  }

  #stateOf(session: Session): GameServerState | undefined {
    const state = this.#states.get(session.id);
    return state?.session === session ? state : undefined;
  }

  #createState(server: string): GameServerState {
    const placements = new Placements(server, this.#store, this.#owners, this.#controlledPlayers, this.#logError);
    return new GameServerState(server, placements, this.#lines);
  }

  #enforceGrants(session: Session): void {
    this.#stateOf(session)?.dropWhere((scene) => !grantsScene(session.grants, scene));
  }

  /** Fetches the game server's state from another gateway, if one has it. */
  async #attach(session: Session): Promise<void> {
    const { rpc } = this.#store;
    const { id: server, generation = 0 } = session;
    const replies = await rpc
      .gather(`server:${server}`, HANDOVER_RPC, 'handOver', { server, generation })
      .catch(this.#logError);
    const state = this.#states.get(server) ?? this.#createState(server);
    if (state.placements.generation > generation) return;
    this.#states.set(server, state);
    state.setSession(session);
    for (const snapshot of replies?.outputs ?? []) if (snapshot) state.restore(snapshot);
    this.#enforceGrants(session);
    if (!session.welcomed) this.ended(session);
    await rpc.join(`server:${server}`).catch(this.#logError);
  }

  #handOver({ server, generation }: ServerConnection): HandoverSnapshot | undefined {
    const state = this.#states.get(server);
    if (!state || state.placements.generation >= generation) return undefined;
    this.#forget(state);
    return state.handOver();
  }

  async #transfer(state: GameServerState): Promise<void> {
    const { rpc, leases, ids } = this.#store;
    const { server, placements, since } = state;
    const { generation } = placements;
    const isStillHere = (): boolean => this.#states.get(server) === state;
    for (const gateway of await leases.live()) {
      if (gateway === ids.nodeId || !isStillHere()) continue;
      const transfer: Transfer = { server, generation, awayMs: performance.now() - since, snapshot: state.snapshot() };
      const { outputs, errors } = await rpc.gather(`process:${gateway}`, HANDOVER_RPC, 'takeOver', transfer);
      // A gateway that did not reply may have taken the state, so try the next only after a clear no.
      if (errors.length === 0 && !outputs[0]) continue;
      // If the game server has connected meanwhile and fetched its state from here, the transferred copy must go.
      if (!isStillHere())
        rpc.send(`server:${server}`, HANDOVER_RPC, 'handOver', { server, generation: generation + 1 });
      return;
    }
  }

  async #takeOver({ server, generation, awayMs, snapshot }: Transfer): Promise<boolean> {
    if (this.#isStopping) return false;
    if (this.#states.has(server)) return true;
    const state = this.#createState(server);
    state.placements.generation = generation;
    state.since = performance.now() - awayMs;
    state.restore(snapshot);
    this.#states.set(server, state);
    await this.#store.rpc.join(`server:${server}`).catch(this.#logError);
    return true;
  }

  async #answerHeartbeat(
    { server, players, arriving }: PlacementHeartbeat,
    gateway: string,
  ): Promise<string[] | undefined> {
    const state = this.#states.get(server);
    if (!state) return undefined;
    const notPlaced = state.placements.locate(players, gateway, arriving);
    const isRestoring = state.session && performance.now() - state.since < RESTORING_MS;
    if (arriving) await state.placements.send();
    return isRestoring ? [] : notPlaced;
  }

  /** Drops what disconnected game servers have in each scene, once that scene's grace period is over. */
  #sweep(): void {
    const lines = this.#lines;
    for (const state of this.#states.values()) {
      if (state.session) continue;
      const seconds = (performance.now() - state.since) / 1000;
      state.dropWhere((scene) => !lines.exists(scene) || seconds >= lines.geometryOf(scene).settings.graceSeconds);
      if (state.size === 0) this.#forget(state);
    }
  }

  #forget({ server }: GameServerState): void {
    this.#states.delete(server);
    this.#store.rpc.leave(`server:${server}`);
  }
}
