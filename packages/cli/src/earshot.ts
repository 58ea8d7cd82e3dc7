#!/usr/bin/env node
import { Refusal } from '@earshot/protocol/codes';
import { Command } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { benchCommand } from './commands/bench.ts';
import { chatCommand } from './commands/chat.ts';
import { devCommand } from './commands/dev.ts';
import { planCommand } from './commands/plan.ts';
import { serveCommands } from './commands/serve.ts';
import { tokenCommand } from './commands/token.ts';
import { Failure } from './failure.ts';

const program = new Command('earshot').description(manifest.description).version(manifest.version);
for (const command of [
  devCommand(),
  ...serveCommands(),
  tokenCommand(),
  chatCommand(),
  planCommand(),
  benchCommand(),
]) {
  program.addCommand(command.showHelpAfterError(`(see \`earshot ${command.name()} --help\`)`));
}

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Failure || error instanceof Refusal)) throw error;
  console.error(`error: ${error.message}`);
  process.exit(1);
}
