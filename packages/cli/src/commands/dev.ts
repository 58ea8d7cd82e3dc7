import { Command } from 'commander';
import { addSettingsFlags, type SettingsFlags } from '../settings/sources.ts';
import { ALL_ROLES_FLAGS } from './serve.ts';

export function devCommand(): Command {
  const command = new Command('dev')
    .summary('try Earshot: everything in one process, with a playground')
    .description(
      'Runs everything in one process, for this machine alone, with a playground and guest tokens. It makes its secrets once and keeps them in the data folder. With no Redis URL it starts a private Redis.',
    );
  return addSettingsFlags(command, ALL_ROLES_FLAGS).action(async (flags: SettingsFlags) => {
    const { runDev } = await import('../dev.ts');
    await runDev(flags);
    process.exit();
  });
}
