import type { Player } from '../sessions/player.ts';
import type { Outbox } from '../transport/outbox.ts';
import { Baseline } from './baseline.ts';
import { earlyReachOf, mustWait } from './early-moves.ts';
import type { EntitySnapshot, WatcherFilter } from './entity-snapshot.ts';
import type { Sight } from './sight.ts';
import { mostUrgentFirst, urgency, ViewBudget } from './view-budget.ts';
import type { ViewEntity } from './view-entity.ts';
import type { ViewWriter } from './view-writer.ts';
import type { ViewWriters } from './view-writers.ts';
import type { Visibility } from './visibility.ts';

/** Roughly the most that one tick sends a watcher, in updates and in enters. The rest waits for the next tick. */
const UPDATE_BYTES = 20 * 1024;
const ENTER_BYTES = 12 * 1024;
/** A client with this much unread gets only leaves, so its moves merge and its chat does not queue behind them. */
const PLAYER_BACKLOG = 48 * 1024;
const SERVER_BACKLOG = 4 * 1024 * 1024;

/**
 * Decides what one watcher's client is sent. An update is the difference between its baseline and the current tick, so
 * it is safe to skip one or cut it short: there is never a move or a leave without an enter, and the last position
 * arrives.
 */
export class Watcher implements WatcherFilter {
  readonly entity: ViewEntity;
  blocks: ReadonlySet<string> | undefined = undefined;
  hidesFreeText = false;
  /** The client has asked to be told when its view is complete. It is `due` once all the ghosts have arrived. */
  sync: 'asked' | 'due' | undefined = undefined;
  readonly #isPlayer: boolean;
  /** Undefined while there is no connection. */
  #baseline: Baseline | undefined;
  /** Defined for a player in a scene that sets `viewBytesPerSecond`. */
  #budget: ViewBudget | undefined;
  /** The bytes that the current part of an update may still add. */
  #room = 0;
  /** `earlyReachOf` for the current update. */
  #earlyReach = 0;
  /** Where the last update ran out of room, so that everyone in a crowd gets a turn. */
  #resumeSlot = 0;
  /** The snapshots whose state the client was sent under an earlier `receive` rule. */
  #staleStates: Set<EntitySnapshot> | undefined;

  constructor(entity: ViewEntity, outbox: Outbox | undefined) {
    this.entity = entity;
    this.#isPlayer = entity.props.server === undefined;
    this.reset(outbox);
  }

  get sight(): Sight {
    return this.entity.snapshot!.sight;
  }

  /** Copies the player's blocks and `receive` rule. Returns whether the client now needs an update. */
  applyRestrictions({ blocks, rules }: Player): boolean {
    this.blocks = blocks;
    const hidesFreeText = rules.receive !== 'text';
    if (hidesFreeText === this.hidesFreeText) return false;
    this.hidesFreeText = hidesFreeText;
    this.#staleStates = new Set(this.#baseline?.snapshots.filter(({ props }) => props.stateIsFreeText));
    return true;
  }

  /** Starts with an empty view, on another connection or on none. */
  reset(outbox: Outbox | undefined): void {
    this.#baseline = outbox && new Baseline(outbox, this.#isPlayer ? undefined : this.entity.props.id);
    this.sync = undefined;
  }

  /** Sends a leave for everything in view, and nothing after that. */
  close(writers: ViewWriters): void {
    const baseline = this.#baseline;
    if (baseline) {
      const writer = writers.begin(baseline, Date.now());
      for (let slot = baseline.snapshots.length - 1; slot >= 0; slot--) writer.leave(slot);
      writer.end(this.sync !== undefined);
    }
    this.reset(undefined);
  }

  /** Returns whether the client is now up to date. */
  update(visibility: Visibility, writers: ViewWriters): boolean {
    const baseline = this.#baseline;
    if (!baseline) return true;
    const inView = visibility.markView(this.entity);
    if (inView === 0 && baseline.snapshots.length === 0 && this.sync !== 'due') return true;
    const isSlow = baseline.outbox.backlog > (this.#isPlayer ? PLAYER_BACKLOG : SERVER_BACKLOG);
    const allowed = this.#allowedBytes(visibility);
    const writer = writers.begin(baseline, visibility.at);
    // No leave is skipped, so an entity that the client knows has been in its view ever since it entered.
    this.#addLeaves(baseline, visibility, writer);
    let isComplete = false;
    if (!isSlow && allowed > 0) {
      const hasNewcomers = baseline.snapshots.length < inView;
      // Under a budget, updates leave half for newcomers, and one newcomer enters however much they took.
      const updateBytes = Math.min(UPDATE_BYTES, hasNewcomers ? allowed / 2 : allowed);
      this.#room = updateBytes;
      this.#earlyReach = earlyReachOf(this.entity, visibility);
      isComplete = this.#addStaleStates(baseline, writer) && this.#addUpdates(baseline, visibility, writer);
      this.#room = Math.min(ENTER_BYTES, Math.max(0, allowed - updateBytes + this.#room));
      if (hasNewcomers) this.#addEnters(baseline, visibility, inView, writer);
    }
    const hasAllEntered = baseline.snapshots.length >= inView;
    const isSynced = this.sync === 'due' && hasAllEntered && !isSlow;
    if (isSynced) this.sync = undefined;
    const bytes = writer.end(isSynced);
    this.#budget?.spend(bytes);
    return isComplete && hasAllEntered;
  }

  #allowedBytes({ settings, at }: Visibility): number {
    this.#budget = this.#isPlayer && settings.viewBytesPerSecond > 0 ? (this.#budget ?? new ViewBudget()) : undefined;
    return this.#budget ? this.#budget.refill(settings, at) : Infinity;
  }

  #addLeaves(baseline: Baseline, visibility: Visibility, writer: ViewWriter): void {
    const { snapshots, sentTicks } = baseline;
    for (let slot = snapshots.length - 1; slot >= 0; slot--) {
      const snapshot = snapshots[slot]!;
      const since = sentTicks[slot]!;
      if (snapshot.spawnTick <= since && visibility.confirm(snapshot)) continue;
      writer.leave(slot, this.#finalEmits(snapshot, since, visibility));
      baseline.remove(slot);
    }
  }

  /** What an entity emits just before it is removed or concealed, such as its death, must come before its leave. */
  #finalEmits(snapshot: EntitySnapshot, since: number, visibility: Visibility): string[] | undefined {
    if (snapshot.eventTick <= since || (snapshot.handle >= 0 && snapshot.sightTick !== visibility.tick))
      return undefined;
    return snapshot.emitsSince(since, visibility.tick, this, (emit) => visibility.isInReach(this.entity, emit));
  }

  /** An emit of this tick may have been made before the entity came into reach. */
  #emitsSince(snapshot: EntitySnapshot, since: number, visibility: Visibility): string[] {
    const { tick } = visibility;
    return snapshot.emitsSince(since, tick, this, (emit) => emit.at < tick || visibility.isInReach(this.entity, emit));
  }

  /** Returns whether all were sent. Other changes must wait until then, because they may hold only the changed keys. */
  #addStaleStates({ snapshots }: Baseline, writer: ViewWriter): boolean {
    const stale = this.#staleStates;
    if (!stale) return true;
    for (const [slot, snapshot] of snapshots.entries()) {
      if (this.#room < 0) return false;
      if (stale.delete(snapshot)) this.#room -= writer.change(slot, -1, this);
    }
    this.#staleStates = undefined;
    return true;
  }

  /** Returns whether it added them all. */
  #addUpdates(baseline: Baseline, visibility: Visibility, writer: ViewWriter): boolean {
    const { snapshots, sentTicks, known } = baseline;
    const { tick } = visibility;
    const { farDistance, farEvery } = visibility.settings;
    const order = this.#budget && this.#slotsByUrgency(baseline, visibility);
    const count = order ? order.length : snapshots.length;
    let isComplete = true;
    for (let left = count, i = order ? 0 : this.#resumeSlot; left > 0; left--, i++) {
      if (i >= count) i = 0;
      const slot = order ? order[i]! : i;
      const snapshot = snapshots[slot]!;
      const since = sentTicks[slot]!;
      const hasMoved = snapshot.motion.latest !== known[slot];
      if (!hasMoved && snapshot.eventTick <= since) continue;
      if (this.#room < 0) {
        this.#resumeSlot = slot;
        return false;
      }
      if (snapshot.eventTick > since) {
        if (snapshot.stateTick > since) this.#room -= writer.change(slot, since, this);
        for (const json of this.#emitsSince(snapshot, since, visibility)) this.#room -= writer.emit(slot, json);
      } else if (
        farDistance > 0 &&
        tick - since < farEvery &&
        visibility.distance(this.entity, snapshot) > farDistance
      ) {
        isComplete = false;
        continue;
      }
      if (hasMoved && mustWait(snapshot, this.entity, this.#earlyReach, visibility)) isComplete = false;
      else if (hasMoved) {
        this.#room -= writer.move(slot);
        visibility.metrics.viewMoves++;
      }
      sentTicks[slot] = tick;
    }
    this.#resumeSlot = 0;
    return isComplete;
  }

  #addEnters(baseline: Baseline, visibility: Visibility, inView: number, writer: ViewWriter): void {
    const { tick } = visibility;
    for (const snapshot of this.#inEnteringOrder(visibility.unconfirmed(inView), visibility)) {
      if (this.#room < 0) return;
      if (mustWait(snapshot, this.entity, this.#earlyReach, visibility)) continue;
      this.#room -= writer.enter(snapshot, this);
      const slot = baseline.add(snapshot, tick);
      if (snapshot.eventTick !== tick) continue;
      for (const json of this.#emitsSince(snapshot, tick - 1, visibility)) this.#room -= writer.emit(slot, json);
    }
  }

  /** The nearest come first, and under a budget also those who have waited. */
  #inEnteringOrder(newcomers: EntitySnapshot[], visibility: Visibility): EntitySnapshot[] {
    const since = this.#budget?.waitingSince(newcomers, visibility.tick);
    if (since)
      return mostUrgentFirst(newcomers, (snapshot) => this.#urgency(snapshot, since.get(snapshot)!, visibility));
    if (newcomers.length <= 8) return newcomers;
    return newcomers.sort((a, b) => visibility.distance(this.entity, a) - visibility.distance(this.entity, b));
  }

  #slotsByUrgency({ snapshots, sentTicks, known }: Baseline, visibility: Visibility): number[] {
    const changed = [...snapshots.keys()].filter(
      (slot) => snapshots[slot]!.motion.latest !== known[slot] || snapshots[slot]!.eventTick > sentTicks[slot]!,
    );
    return mostUrgentFirst(changed, (slot) => this.#urgency(snapshots[slot]!, sentTicks[slot]!, visibility));
  }

  #urgency(snapshot: EntitySnapshot, since: number, visibility: Visibility): number {
    return urgency(visibility.tick - since, visibility.distance(this.entity, snapshot), visibility.settings);
  }
}
