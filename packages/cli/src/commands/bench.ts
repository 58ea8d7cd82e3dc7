import { Argument, Command, Option } from 'commander';
import { addSettingsFlags } from '../settings/sources.ts';
import { SCENARIOS, type Scenario } from './bench/plan.ts';
import type { BenchFlags } from './bench/run.ts';
import { addToList, between, whole } from './flag-values.ts';

const HELP = `
Scenarios:
  town    bots walk about a square and speak locally
  world   everyone speaks on world, which real players hear too
  cell    everyone is in one cell
  border  everyone paces across one border between cells
  view    a town with views, whose moves are timed and checked too

Ranges, cell size and view radius come from the settings, so pass the gateways’ --config.
Exits with 1 if anything was lost, stray or duplicated, or a bot was disconnected.

Examples:
  earshot bench
  earshot bench world --players 2000 --rate 100 --json
  earshot bench town --url ws://10.0.0.1:4700,ws://10.0.0.2:4700 --players 20000`;

export function benchCommand(): Command {
  const command = new Command('bench')
    .summary('load a deployment with bots')
    .description('Bots walk and talk against a running deployment. Reports rate, latency and loss.')
    .addArgument(new Argument('[scenario]', 'what the bots do').choices(SCENARIOS).default('town'))
    .option('--url <list>', 'gateways to spread the bots over (default: from the settings)', addToList)
    .option('--players <number>', 'how many bots', whole(between(1, 1_000_000)), 200)
    .option(
      '--rate <number>',
      'messages a second in all (default: a fifth of players; world a twentieth)',
      between(0, 1e6),
    )
    .option('--moves <number>', 'moves a second for each bot (default: 1; border 2, view 5, world 0)', between(0, 60))
    .option('--seconds <number>', 'how long they talk', between(0.1, 86_400), 10)
    .option('--hearers <number>', 'about how many hear each local message', between(0.01, 1e6), 50)
    .option('--side <metres>', 'the town’s side or the border’s length, in place of --hearers', between(1, 1e8))
    .option('--scene <name>', 'the scene whose settings apply; the bots get an instance of their own', 'default')
    .option('--sample <number>', 'how many bots check what they receive', whole(between(1, 1_000_000)), 100)
    .option(
      '--processes <number>',
      'for the bots (default: one for each 2,000, up to half the cores)',
      whole(between(1, 256)),
    )
    .option(
      '--seed <number>',
      'sets paths and ids; runs at the same time need different ones',
      whole(between(0, 1e9)),
      1,
    )
    .option('--join-seconds <number>', 'how long the bots may take to connect', between(0.1, 86_400), 120)
    .option('--json', 'print the report as JSON')
    .addOption(new Option('--bots', 'be one of the bots’ processes').hideHelp());
  return addSettingsFlags(command, ['host', 'port', 'dataDir'])
    .addHelpText('after', HELP)
    .action(async (scenario: Scenario, flags: BenchFlags) => {
      if (flags.bots && process.send) {
        const { serveBots } = await import('./bench/processes.ts');
        serveBots((await import('./bench/earshot-adapter.ts')).earshotAdapter);
      } else await (await import('./bench/run.ts')).runBench(scenario, flags);
    });
}
