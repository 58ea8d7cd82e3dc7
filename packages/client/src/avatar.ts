import type { Place, PlacedEvent, ReleasedEvent } from '@earshot/protocol';
import type { Timer } from './backoff.ts';
import { copyJson } from './copy-json.ts';
import type { Dispatch } from './emitter.ts';
import { EarshotError } from './error.ts';
import { checkFacing, copyPosition, type Position } from './position.ts';
import type { Request, Requests } from './requests.ts';
import type { View } from './view.ts';

export interface Whereabouts {
  scene: string;
  line?: number;
  pos: number[];
  facing?: number;
  state?: unknown;
  /** True while a game server controls the player. `pos` is then the last position that it set. */
  placed?: boolean;
}

export interface AvatarEvents {
  placed: [event: PlacedEvent];
  released: [event: ReleasedEvent];
  error: [error: EarshotError];
}

/** Moves, local speech and changes of scene share a lane, so a player is always heard from where it stood. */
export const SCENE_LANE = 'local';

/** How long after a reconnect a game server has to place the player again. */
const PLACEMENT_MS = 3000;
/** Error codes that may mean that the gateway refused only the `state` of an `enter`. */
const STATE_REFUSALS = ['muted', 'rejected', 'forbidden', 'too_long'];

/** The player's presence in a scene. Throttles moves, and re-enters the scene after a reconnect. */
export class Avatar {
  /** The location that the gateway has acknowledged. */
  place: Whereabouts | undefined;
  /** The location that moves apply to. It differs from `place` while an `enter` or `exit` is unanswered. */
  #target: Whereabouts | undefined;
  readonly #requests: Requests;
  readonly #view: View;
  readonly #dispatch: Dispatch<AvatarEvents>;
  readonly #moveIntervalMs: number;
  #hasMoved = false;
  #wasRefused = false;
  #lastMove: Request | undefined;
  #cooldown: Timer;
  #placementTimeout: Timer;

  constructor(requests: Requests, view: View, dispatch: Dispatch<AvatarEvents>, moveIntervalMs: number) {
    this.#requests = requests;
    this.#view = view;
    this.#dispatch = dispatch;
    this.#moveIntervalMs = moveIntervalMs;
  }

  async enter(scene: string, pos: Position, options: Pick<Whereabouts, 'line' | 'facing' | 'state'>): Promise<Place> {
    checkFacing(options.facing);
    const target: Whereabouts = { ...copyJson(options), scene, pos: copyPosition(pos) };
    this.#setTarget(target);
    const ok = ({ line }: Place): void => {
      // The gateway keeps a state within a scene, and a facing within a line, so a reconnect must restore them.
      const old = this.place?.scene === scene ? this.place : undefined;
      if (old && target.state === undefined) target.state = old.state;
      if (old?.line === line && old.facing !== undefined) target.facing ??= old.facing;
      target.line = line;
      this.place = target;
    };
    return this.#requests.ask('enter', target, {
      retryMode: 'retry',
      lane: SCENE_LANE,
      ok,
      failed: () => this.#revertTarget(target),
    });
  }

  async exit(): Promise<void> {
    this.#setTarget(undefined);
    const ok = (): void => {
      this.place = undefined;
    };
    await this.#requests.ask(
      'exit',
      {},
      { retryMode: 'retry', lane: SCENE_LANE, ok, failed: () => this.#revertTarget(undefined) },
    );
  }

  async setState(given: unknown): Promise<void> {
    const { state } = copyJson({ state: given });
    this.flushMove();
    const ok = (): void => {
      if (this.place) this.place.state = state;
    };
    await this.#requests.ask('state', { state }, { retryMode: 'resend', lane: SCENE_LANE, ok });
  }

  move(pos: Position, facing: number | undefined): void {
    checkFacing(facing);
    const copy = copyPosition(pos);
    const target = this.#target;
    if (!target || target.placed) return;
    const isSamePos = copy.length === target.pos.length && copy.every((v, i) => v === target.pos[i]);
    if (!this.#wasRefused && isSamePos && (facing ?? target.facing) === target.facing) return;
    if (facing !== undefined) target.facing = facing;
    this.#wasRefused = false;
    target.pos = copy;
    this.#hasMoved = true;
    if (!this.#cooldown) this.#sendMove();
  }

  async locate(): Promise<Place> {
    if (!this.#target) throw new EarshotError('not_in_scene', 'enter a scene first');
    this.flushMove();
    return this.#requests.ask('move', { pos: this.#target.pos }, { retryMode: 'resend', lane: SCENE_LANE });
  }

  /** Queues the throttled move now, so that the next op cannot overtake it. */
  flushMove(): void {
    this.#sendMove();
    this.#lastMove = undefined;
  }

  /** Sends the position again, because the rate limit may have dropped the last move. */
  repeatMove(afterMs: number): void {
    this.#hasMoved = true;
    this.#coolDown(afterMs);
  }

  /** Notes that the gateway refused a move, so the next `move` is sent even if its position is the same. */
  moveRefused(): void {
    this.#wasRefused = true;
  }

  placed(event: PlacedEvent): void {
    const { scene, line, pos } = event;
    const state = this.place?.state;
    if (this.#placementTimeout && state !== undefined) {
      this.#requests.send('state', { state }, { retryMode: 'restore', lane: SCENE_LANE });
    }
    this.#stopWaitingForPlacement();
    this.#syncView();
    this.#setPlace({ scene, line, pos, state, placed: true });
    this.#dispatch('placed', event);
  }

  released(event: ReleasedEvent): void {
    this.#stopWaitingForPlacement();
    this.#setPlace(event.inScene && this.place ? { ...this.place, placed: false } : undefined);
    this.#dispatch('released', event);
  }

  restore(): void {
    if (this.place?.placed) {
      // The gateway announces a placement again if it still holds. Silence means that it has ended.
      this.#placementTimeout = setTimeout(() => {
        this.#view.clear();
        this.released({ type: 'released', inScene: false });
      }, PLACEMENT_MS);
    } else if (this.place) this.#reenter(this.place, this.place.line);
    else this.#view.dropStale();
    // Moves made while an `enter` was unanswered and the connection was down have not been sent yet.
    if (this.#target !== this.place) this.repeatMove(0);
  }

  pause(): void {
    this.#stopWaitingForPlacement();
    clearTimeout(this.#cooldown);
    this.#cooldown = undefined;
  }

  #reenter(place: Whereabouts, line: number | undefined, stateRefusal?: EarshotError): void {
    const { scene, pos, facing, state } = place;
    const ok = (result: Place): void => {
      place.line = result.line;
      this.#syncView();
      if (stateRefusal) this.#dispatch('error', stateRefusal);
    };
    const failed = (error: EarshotError): void => {
      if (this.place !== place) return;
      if (state !== undefined && STATE_REFUSALS.includes(error.code)) {
        place.state = undefined;
        this.#reenter(place, line, error);
      } else if (line !== undefined) {
        // The old line may have filled or closed meanwhile.
        this.#reenter(place, undefined, stateRefusal);
      } else {
        this.#setPlace(undefined);
        this.#view.dropStale();
        this.#dispatch('error', error);
      }
    };
    this.#requests.send(
      'enter',
      { scene, pos, line, state, ...(facing !== undefined && { facing }) },
      { retryMode: 'restore', lane: SCENE_LANE, ok, failed },
    );
  }

  #syncView(): void {
    const failed = (): void => this.#view.dropStale();
    if (this.#view.isStale) this.#requests.send('syncView', {}, { retryMode: 'restore', lane: 'syncView', failed });
  }

  #sendMove(): void {
    if (!this.#hasMoved) return;
    this.#hasMoved = false;
    if (!this.#target || this.#target.placed) return;
    if (this.#lastMove) this.#requests.withdraw(this.#lastMove);
    const { pos, facing } = this.#target;
    this.#lastMove = this.#requests.post({ op: 'move', pos, facing }, SCENE_LANE);
    this.#coolDown(this.#moveIntervalMs);
  }

  #coolDown(ms: number): void {
    clearTimeout(this.#cooldown);
    this.#cooldown = setTimeout(() => {
      this.#cooldown = undefined;
      this.#sendMove();
    }, ms);
  }

  #setTarget(target: Whereabouts | undefined): void {
    this.flushMove();
    this.#target = target;
  }

  /** Undoes a refused `enter` or `exit`, and drops its pending move so that it cannot apply to the old scene. */
  #revertTarget(target: Whereabouts | undefined): void {
    if (this.#target !== target) return;
    if (this.#lastMove) this.#requests.withdraw(this.#lastMove);
    this.#target = this.place;
  }

  #setPlace(place: Whereabouts | undefined): void {
    if (this.#target === this.place) this.#target = place;
    this.place = place;
  }

  #stopWaitingForPlacement(): void {
    clearTimeout(this.#placementTimeout);
    this.#placementTimeout = undefined;
  }
}
