import type { Entity, Player } from '@earshot/client';
import type { SceneSettings } from '@earshot/protocol';
import { BOT_PREFIX, SPEAKING } from '../index.ts';
import { fromWire, type Point } from '../point.ts';

const FADE_SECONDS = 0.5;
/** Views are updated ten times a second. Figures close this share of the gap in a second, which hides the steps. */
const CATCH_UP = 9;

/** Someone in view, or just out of it and still fading. */
export interface Figure {
  id: string;
  name: string;
  /** Where the gateway last said. */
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

/** Turns the SDK's view events into figures that glide and fade, and local messages into speech bubbles. */
export class Crowd {
  readonly figures = new Map<string, Figure>();
  readonly bubbles = new Map<string, Bubble>();

  constructor(player: Player, up: SceneSettings['up']) {
    const see = ({ id, name = id, pos }: Entity): void => {
      const at = fromWire(pos, up);
      const { drawnAt = { ...at }, opacity = 0 } = this.figures.get(id) ?? {};
      this.figures.set(id, { id, name, at, drawnAt, opacity, isInView: true });
    };
    player.on('enter', see);
    player.on('move', see);
    player.on('leave', ({ id }) => {
      this.figures.get(id)!.isInView = false;
    });
    player.on('emit', ({ id }, { event }) => {
      if (event === SPEAKING && !this.bubbles.has(id)) this.#raise(id, 2500, {});
    });
    player.on('message', ({ channel, from, text, range }) => {
      if (channel === 'local' && from) this.#raise(from, Math.min(8000, 3500 + text.length * 45), { text, range });
    });
  }

  get inView(): Figure[] {
    return [...this.figures.values()].filter(({ isInView }) => isInView);
  }

  advance(seconds: number): void {
    const share = 1 - Math.exp(-CATCH_UP * seconds);
    for (const figure of this.figures.values()) {
      for (const axis of ['x', 'y', 'z'] as const)
        figure.drawnAt[axis] += (figure.at[axis] - figure.drawnAt[axis]) * share;
      figure.opacity = Math.min(1, figure.opacity + (figure.isInView ? seconds : -seconds) / FADE_SECONDS);
      if (figure.opacity < 0) this.figures.delete(figure.id);
    }
    for (const [id, { until }] of this.bubbles) if (until < performance.now()) this.bubbles.delete(id);
  }

  #raise(id: string, ms: number, speech: Pick<Bubble, 'text' | 'range'>): void {
    const since = performance.now();
    this.bubbles.delete(id); // The newest stands last.
    this.bubbles.set(id, { ...speech, since, until: since + ms });
  }
}

export function isBot(id: string | null): boolean {
  return id?.startsWith(BOT_PREFIX) ?? false;
}

/** The same for an id in every tab. */
export function colorOf(id: string): string {
  const hash = [...id].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)!) % 9973, 7);
  return `hsl(${(hash * 137) % 360} 80% 76%)`;
}
