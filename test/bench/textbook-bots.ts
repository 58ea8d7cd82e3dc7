// A process of `earshot bench` bots that sign in first and enter the scene with their first move, so that what the
// scene costs can be measured apart from what a connection costs.
import { type Bot, nextMessage } from '../../packages/cli/src/commands/bench/dialect.ts';
import { type EarshotOptions, earshotDialect } from '../../packages/cli/src/commands/bench/earshot-dialect.ts';
import { serveBots } from '../../packages/cli/src/commands/bench/processes.ts';
import { mintToken } from '../../packages/cli/src/mint.ts';

serveBots((options: EarshotOptions) => {
  const { tokens, tokenSeconds, scene, idPrefix } = options;
  const dialect = earshotDialect(options);
  const outside = new Set<Bot>();
  return {
    ...dialect,
    async join(bot) {
      const token = await mintToken(tokens, { sub: `${idPrefix}${bot.index}`, scenes: [scene] }, tokenSeconds);
      bot.wire.send(JSON.stringify({ op: 'hello', token }));
      await nextMessage(bot.wire, (payload) => payload.includes('"welcome"'));
      outside.add(bot);
    },
    move(bot) {
      if (outside.delete(bot)) bot.wire.send(JSON.stringify({ op: 'enter', scene, pos: [bot.x, bot.y] }));
      else dialect.move(bot);
    },
  };
});
