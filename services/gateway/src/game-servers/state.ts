import { DEFAULT_LAYERS } from '@earshot/protocol';
import type { Area } from '../scenes/areas.ts';
import { effectiveLayers } from '../scenes/entity-props.ts';
import type { Entity, Line } from '../scenes/line.ts';
import type { Lines } from '../scenes/lines.ts';
import type { Session } from '../sessions/session.ts';
import type { EntitySpec, Takeover } from './commands.ts';
import type { Placement, Placements } from './placements.ts';

/** After a handover, entities stay in view this long, so that the new gateway can replace them first. */
const OVERLAP_MS = 1000;

/** A game server's state, serialised for another gateway. */
export interface HandoverSnapshot {
  entities: EntitySpec[];
  placements: Placement[];
}

/** One game server's entities and placed players. They belong to its id, and so outlive a connection. */
export class GameServerState {
  readonly server: string;
  readonly placements: Placements;
  readonly entities: Map<string, Entity> = new Map();
  /** Undefined while the game server is not connected here. */
  session: Session | undefined;
  /** When it last connected or disconnected. */
  since = 0;
  readonly #lines: Lines;

  constructor(server: string, placements: Placements, lines: Lines) {
    this.server = server;
    this.placements = placements;
    this.#lines = lines;
  }

  get size(): number {
    return this.entities.size + this.placements.size;
  }

  setSession(session: Session | undefined): void {
    this.session = session;
    this.since = performance.now();
    if (session) this.placements.generation = session.generation!;
    for (const entity of this.entities.values()) {
      entity.line.setSession(entity, session);
      if (session) entity.line.setProps(entity, { ...entity.props, generation: this.placements.generation });
    }
  }

  put({ id, kind, scene, line: number, pos, facing, traits }: EntitySpec): void {
    const line = this.#lines.open(scene, number);
    const point = line.geometry.point(pos, facing);
    const layers = effectiveLayers(DEFAULT_LAYERS, traits.layers);
    // With the spread first, V8 would give each object a hidden class of its own, which is slow and large.
    const props = { id, kind, server: this.server, generation: this.placements.generation, ...traits, layers };
    const old = this.entities.get(id);
    if (old?.line === line) {
      line.setProps(old, props);
      line.move(old, point);
      return;
    }
    if (old) this.remove(old);
    this.entities.set(id, line.add(props, point, this.session));
  }

  /** The areas from which these entities hear other gateways. */
  areasOf(specs: EntitySpec[]): Area[] {
    return specs.flatMap(({ id, traits }) => (traits.hears && this.entities.get(id)?.hearing?.areas) || []);
  }

  remove(entity: Entity): void {
    this.entities.delete(entity.props.id);
    entity.line.remove(entity);
    this.#lines.closeIfIdle(entity.line);
  }

  /** Drops everything in the matching scenes. Placed players stay where they are, if their own tokens allow. */
  dropWhere(matches: (scene: string) => boolean): void {
    for (const entity of this.entities.values()) if (matches(entity.line.scene)) this.remove(entity);
    for (const placement of this.placements.all())
      if (matches(placement.spec.scene)) void this.placements.end(placement, true);
    void this.placements.send();
  }

  /** Forgets the placements that another game server has taken over. Their players stay where they are. */
  giveUp({ by, placements }: Takeover): void {
    for (const [id, ownerToken] of placements)
      if (this.placements.forget(id, ownerToken)) this.session?.outbox.send({ type: 'takenOver', id, by });
  }

  snapshot(): HandoverSnapshot {
    return { entities: [...this.entities.values()].map(specOf), placements: this.placements.all() };
  }

  /** Gives everything up to another gateway. */
  handOver(): HandoverSnapshot {
    this.setSession(undefined);
    void this.placements.send();
    const snapshot = this.snapshot();
    const byLine = new Map<Line, Entity[]>();
    for (const entity of this.entities.values())
      if (!byLine.get(entity.line)?.push(entity)) byLine.set(entity.line, [entity]);
    for (const [line, entities] of byLine) {
      line.announceMigration(entities, OVERLAP_MS);
      for (const entity of entities) this.remove(entity);
    }
    return snapshot;
  }

  restore({ entities, placements }: HandoverSnapshot): void {
    const isFree = ({ scene, line, id }: EntitySpec): boolean => !this.#lines.get(scene, line)?.serverEntity(id);
    for (const spec of entities) if (this.#lines.exists(spec.scene) && isFree(spec)) this.put(spec);
    for (const placement of placements) this.placements.adopt(placement);
  }
}

function specOf(entity: Entity): EntitySpec {
  const { id, kind, name, state, hidden, view, sees, layers, alwaysSeen, hears } = entity.props;
  const { scene, number: line, geometry } = entity.line;
  const traits = { name, state, hidden, view, sees, layers, alwaysSeen, hears };
  return { id, kind, scene, line, pos: geometry.pos(entity), facing: entity.facing, traits };
}
