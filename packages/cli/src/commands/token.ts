import { Command, InvalidArgumentError, Option } from 'commander';
import { addSettingsFlags, type SettingsFlags } from '../settings/sources.ts';
import { addToList } from './flag-values.ts';

interface TokenFlags extends SettingsFlags {
  name?: string;
  scenes?: string[];
  server?: boolean;
  companion?: string;
  expires?: number;
}

const SECONDS_IN: Record<string, number> = { '': 1, s: 1, m: 60, h: 3600, d: 86_400 };

export function tokenCommand(): Command {
  const command = new Command('token')
    .summary('mint a token for a player or a game server')
    .description('Prints a token signed with EARSHOT_TOKEN_SECRET or, without it, with the secret of `earshot dev`.')
    .argument('<player>', 'the player’s id')
    .option('--name <name>', 'the name that others see (default: the id)')
    .option(
      '--scenes <list>',
      'where the holder may place itself, such as town,arena/* or * (default: nowhere)',
      addToList,
    )
    .option('--server', 'make it a game server’s token')
    .addOption(
      new Option('--companion <device>', 'make it a token for one more device, such as phone').conflicts('server'),
    )
    .option('--expires <time>', 'how long it lasts, such as 90s, 15m, 12h or 7d (default: 1h)', parseSeconds);
  return addSettingsFlags(command, ['dataDir'])
    .addHelpText(
      'after',
      "\nExamples:\n  earshot token alice --name Alice --scenes '*'\n  earshot token zone-1 --server --scenes town --expires 7d",
    )
    .action(async (sub: string, flags: TokenFlags) => {
      const { findDeployment } = await import('../deployment.ts');
      const { mint } = await findDeployment(flags);
      const { name, scenes, server, companion, expires } = flags;
      console.log(await mint({ sub, name, scenes, companion, role: server ? 'server' : undefined }, expires));
    });
}

function parseSeconds(time: string): number {
  const match = time.match(/^([1-9]\d{0,8})([smhd]?)$/);
  if (!match) throw new InvalidArgumentError('Give a whole number and a unit, such as 90s, 15m, 12h or 7d.');
  return Number(match[1]) * SECONDS_IN[match[2]!]!;
}
