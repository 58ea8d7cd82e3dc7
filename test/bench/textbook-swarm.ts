import { fileURLToPath } from 'node:url';
import type { Plan } from '../../packages/cli/src/commands/bench/plan.ts';
import { type Swarm, startSwarm } from '../../packages/cli/src/commands/bench/swarm.ts';
import type { Fleet } from '../faults/fleet.ts';

/** Each process stays well inside a limit of 20,000 descriptors. */
const BOTS_PER_PROCESS = 17_000;

export const TEXTBOOK_SCENE = { cellSize: 50, ranges: { say: 500 } };

type Shape = Pick<Plan, 'scenario' | 'players' | 'movesPerSecond' | 'sample' | 'side'>;

/** Connects bots to all of the fleet's gateways. They enter the textbook's scene with their first move. */
export function connectBots(fleet: Fleet, shape: Shape): Promise<Swarm> {
  const { cellSize, ranges } = TEXTBOOK_SCENE;
  const urls = fleet.gateways.map(({ url }) => url);
  return startSwarm(
    { ...shape, urls, cellSize, range: ranges.say, hearers: 50, seed: 1, joinSeconds: 600 },
    {
      processes: Math.ceil(shape.players / BOTS_PER_PROCESS),
      script: fileURLToPath(new URL('textbook-bots.ts', import.meta.url)),
      options: { tokens: fleet.settings.tokens, tokenSeconds: 3600, scene: 'default', idPrefix: 'player-' },
    },
  );
}
