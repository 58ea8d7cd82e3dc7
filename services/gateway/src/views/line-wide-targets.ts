import { layersMatch } from '@earshot/aoi';
import type { EntitySnapshot } from './entity-snapshot.ts';
import type { Sight } from './sight.ts';

/**
 * The entities of a line that are seen at any distance: those that are `alwaysSeen`, and members of teams. The AOI
 * knows nothing of this, so a view is the AOI's targets plus these.
 */
export class LineWideTargets<Snapshot extends EntitySnapshot> {
  /** An `alwaysSeen` entity has changed in this tick, so every view needs an update. */
  affectsEveryone = false;
  readonly #alwaysSeen = new Set<Snapshot>();
  readonly #byTeam = new Map<string, Set<Snapshot>>();
  readonly #changedTeams = new Set<string>();

  get isEmpty(): boolean {
    return this.#alwaysSeen.size + this.#byTeam.size === 0;
  }

  beginTick(): void {
    this.affectsEveryone = false;
    if (this.#changedTeams.size > 0) this.#changedTeams.clear();
  }

  /** Call this for any change to a snapshot, with its sight before and after. */
  update(snapshot: Snapshot, old: Sight, sight: Sight): void {
    if (old.alwaysSeen || sight.alwaysSeen) {
      this.affectsEveryone = true;
      if (sight.alwaysSeen) this.#alwaysSeen.add(snapshot);
      else this.#alwaysSeen.delete(snapshot);
    }
    if (old.teams && old.teams !== sight.teams) for (const team of old.teams) this.#leave(snapshot, team);
    if (!sight.teams) return;
    for (const team of sight.teams) {
      this.#changedTeams.add(team);
      if (old.teams !== sight.teams) this.#byTeam.set(team, (this.#byTeam.get(team) ?? new Set()).add(snapshot));
    }
  }

  /** The members of the teams in which anyone has changed in this tick. */
  *affected(): Iterable<Snapshot> {
    for (const team of this.#changedTeams) yield* this.#byTeam.get(team) ?? [];
  }

  /** Visits a target once for each reason that the watcher has to see it. */
  forEachTarget(watcher: Snapshot, visit: (target: Snapshot) => void): void {
    for (const target of this.#alwaysSeen) if (maySee(watcher, target)) visit(target);
    for (const team of watcher.sight.teams ?? [])
      for (const target of this.#byTeam.get(team)!) if (maySee(watcher, target)) visit(target);
  }

  /** Those that see the target at any distance if they have a view. There may be repeats. */
  watchersOf(target: Snapshot, everyone: Iterable<Snapshot>): Snapshot[] {
    const { alwaysSeen, teams = [] } = target.sight;
    const candidates = alwaysSeen ? [...everyone] : teams.flatMap((team) => [...this.#byTeam.get(team)!]);
    return candidates.filter((watcher) => maySee(watcher, target));
  }

  #leave(snapshot: Snapshot, team: string): void {
    const members = this.#byTeam.get(team)!;
    members.delete(snapshot);
    if (members.size === 0) this.#byTeam.delete(team);
    this.#changedTeams.add(team);
  }
}

function maySee(watcher: EntitySnapshot, target: EntitySnapshot): boolean {
  const { hidden, kind } = target.props;
  if (watcher === target || hidden || watcher.props.sees?.includes(kind) === false) return false;
  return layersMatch(target.sight.seenOn, watcher.sight.seesOn);
}
