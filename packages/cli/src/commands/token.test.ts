import { expect, test } from 'vitest';
import { tokenCommand } from './token.ts';

test('the help’s example for a game server gives it a scene to place things in', () => {
  let help = '';
  tokenCommand()
    .configureOutput({ writeOut: (text) => (help += text) })
    .outputHelp();
  expect(help).toMatch(/earshot token \S+ --server --scenes \S+/);
});
