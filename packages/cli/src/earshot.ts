#!/usr/bin/env node
import { Refusal } from '@earshot/protocol/codes';
import { Command } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { benchCommand } from './commands/bench.ts';
import { chatCommand } from './commands/chat.ts';
import { planCommand } from './commands/plan.ts';
import { tokenCommand } from './commands/token.ts';
import { Failure } from './failure.ts';

const program = new Command('earshot').description(manifest.description).version(manifest.version);
for (const command of [tokenCommand(), chatCommand(), planCommand(), benchCommand()]) {
  program.addCommand(command.showHelpAfterError(`(see \`earshot ${command.name()} --help\`)`));
}

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Failure || error instanceof Refusal)) throw error;
  console.error(`error: ${error.message}`);
  process.exit(1);
}
