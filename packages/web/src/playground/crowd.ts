import type { Entity, Player } from '@earshot/client';
import type { SceneSettings } from '@earshot/protocol';
import { BOT_PREFIX, SPEAKING } from '../index.ts';
import { fromWire, type Point } from '../point.ts';

const FADE_SECONDS = 0.5;

/** A drawn entity: one that is in view, or has just left it and is fading out. */
export interface Sprite {
  id: string;
  name: string;
  /** The position that the gateway last reported. */
  at: Point;
  drawnAt: Point;
  opacity: number;
  isInView: boolean;
}

export interface Bubble {
  /** Absent for speech that was seen but not heard. */
  text?: string;
  range?: string;
  since: number;
  until: number;
}

/** Turns the SDK's view events into sprites that move smoothly and fade, and local messages into speech bubbles. */
export class Crowd {
  readonly sprites = new Map<string, Sprite & { entity: Entity }>();
  readonly bubbles = new Map<string, Bubble>();
  readonly #up: SceneSettings['up'];

  constructor(player: Player, up: SceneSettings['up']) {
    this.#up = up;
    const see = (entity: Entity): void => {
      const { id, name = id, pos } = entity;
      const at = fromWire(pos, up);
      const { drawnAt = { ...at }, opacity = 0 } = this.sprites.get(id) ?? {};
      this.sprites.set(id, { id, name, entity, at, drawnAt, opacity, isInView: true });
    };
    player.on('enter', see);
    player.on('move', see);
    player.on('leave', ({ id }) => {
      this.sprites.get(id)!.isInView = false;
    });
    player.on('emit', ({ id }, { event }) => {
      if (event === SPEAKING && !this.bubbles.has(id)) this.#showBubble(id, 2500, {});
    });
    player.on('message', ({ channel, from, text, range }) => {
      if (channel === 'local' && from) this.#showBubble(from, Math.min(8000, 3500 + text.length * 45), { text, range });
    });
  }

  get inView(): Sprite[] {
    return [...this.sprites.values()].filter(({ isInView }) => isInView);
  }

  advance(seconds: number): void {
    for (const sprite of this.sprites.values()) {
      sprite.drawnAt = fromWire(sprite.entity.smoothed().pos, this.#up);
      sprite.opacity = Math.min(1, sprite.opacity + (sprite.isInView ? seconds : -seconds) / FADE_SECONDS);
      if (sprite.opacity < 0) this.sprites.delete(sprite.id);
    }
    for (const [id, { until }] of this.bubbles) if (until < performance.now()) this.bubbles.delete(id);
  }

  #showBubble(id: string, ms: number, speech: Pick<Bubble, 'text' | 'range'>): void {
    const since = performance.now();
    this.bubbles.delete(id); // Moves the newest bubble to the end.
    this.bubbles.set(id, { ...speech, since, until: since + ms });
  }
}

export function isBot(id: string | null): boolean {
  return id?.startsWith(BOT_PREFIX) ?? false;
}

/** A colour derived from the id, so it is the same in every tab. */
export function colorOf(id: string): string {
  const hash = [...id].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)!) % 9973, 7);
  return `hsl(${(hash * 137) % 360} 80% 76%)`;
}
