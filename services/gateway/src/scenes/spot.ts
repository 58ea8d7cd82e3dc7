import { Refusal } from '@earshot/protocol';
import type { Player } from '../player.ts';
import type { Area } from './areas.ts';
import type { Point } from './geometry.ts';
import type { Line } from './line.ts';

/** Where a player stands. */
export interface Spot extends Point {
  readonly line: Line;
  readonly handle: number;
  cx: number;
  cy: number;
  /** The areas held for this player, row by row, and the one among them that the player is in. */
  areas: Area[];
  home: Area;
}

export function spotOf({ spot }: Player): Spot {
  if (!spot) throw new Refusal('not_in_scene', 'enter a scene first');
  return spot;
}
