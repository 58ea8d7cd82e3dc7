import type { PlanInput } from '@earshot/aoi';
import { Command } from 'commander';
import { Failure } from '../failure.ts';
import { parseNumber, parsePositive, whole } from './flag-values.ts';

interface PlanFlags extends Omit<PlanInput, 'height'> {
  height?: number;
  json?: boolean;
}

export function planCommand(): Command {
  return new Command('plan')
    .summary('size a world: cells, memory, subscriptions and traffic')
    .description('Estimates what a square world with evenly spread players needs. Lengths share any one unit.')
    .option('--map <length>', 'the side of the map', parsePositive, 86_400)
    .option('--height <length>', 'its height, for the 3D table (default: its side)', parsePositive)
    .option('--cell-size <length>', 'the side of a cell', parsePositive, 50)
    .option('--range <length>', 'the longest chat range', parsePositive, 500)
    .option('--view <length>', 'players’ view radius; 0 for no views', parseNumber, 0)
    .option('--view-limit <count>', 'the most that a view holds; 0 for no limit', whole(parseNumber), 200)
    .option('--players <count>', 'players online', whole(parsePositive), 100_000)
    .option('--gateways <count>', 'gateways that share them', whole(parsePositive), 20)
    .option('--message-rate <rate>', 'a player’s local messages a second', parseNumber, 0.1)
    .option('--move-rate <rate>', 'a player’s moves a second', parseNumber, 5)
    .option('--text-bytes <bytes>', 'the average text of a message', parseNumber, 40)
    .option('--json', 'print the inputs and unrounded results as JSON')
    .addHelpText('after', '\nExample:\n  earshot plan --map 4000 --range 150 --view 60 --players 8000 --gateways 4')
    .action(async ({ json, ...flags }: PlanFlags) => {
      const [{ planWorld }, { describePlan }] = await Promise.all([import('@earshot/aoi'), import('./plan-text.ts')]);
      const input = { ...flags, height: flags.height ?? flags.map };
      try {
        const plan = planWorld(input);
        console.log(json ? JSON.stringify({ input, ...plan }, null, 2) : describePlan(input, plan));
      } catch (error) {
        throw error instanceof RangeError ? new Failure(error.message) : error;
      }
    });
}
