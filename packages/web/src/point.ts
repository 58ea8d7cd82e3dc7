import type { SceneSettings } from '@earshot/protocol';

export interface Ground {
  x: number;
  y: number;
}

/** In the pages `z` is always the height, whichever axis the scene calls up. */
export interface Point extends Ground {
  z: number;
}

export function toWire({ x, y, z }: Point, up: SceneSettings['up']): number[] {
  return (up === 'z' ? [x, y, z] : [x, z, y]).map((value) => Math.round(value * 100) / 100);
}

export function fromWire([x, second, third]: readonly [number, number, number], up: SceneSettings['up']): Point {
  return up === 'z' ? { x, y: second, z: third } : { x, y: third, z: second };
}

export function groundDistance(a: Ground, b: Ground): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

/** Moves `point` up to `step` along the ground, and says whether it has arrived. */
export function stepToward(point: Ground, goal: Ground, step: number): boolean {
  const distance = groundDistance(point, goal);
  const share = distance <= step ? 1 : step / distance;
  point.x += (goal.x - point.x) * share;
  point.y += (goal.y - point.y) * share;
  return share === 1;
}
