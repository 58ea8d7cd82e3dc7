import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { ANY_PORTS, earshot, playerAt, scratch } from '../command/processes.ts';
import { NO_LIMITS } from '../support/limits.ts';
import { token } from '../support/world.ts';

/** The built `earshot dev` in a new folder, until the test ends. */
export async function startDev(config: object = {}) {
  const cwd = scratch();
  writeFileSync(
    join(cwd, 'earshot.json'),
    JSON.stringify({ limits: NO_LIMITS, delivery: { drainSeconds: 0 }, ...config }),
  );
  const start = (env = ANY_PORTS) => earshot(['dev', '--config', 'earshot.json'], cwd, env);
  const running = start();
  const { port, adminPort } = await running.ready();
  const secret = (name: string) => readFileSync(join(cwd, '.earshot', name), 'utf8');
  const [url, consoleUrl, key] = [
    `http://127.0.0.1:${port}/`,
    `http://127.0.0.1:${adminPort}/`,
    secret('admin-key').trim(),
  ];

  return {
    cwd,
    port,
    url,
    consoleUrl,
    key,
    stop: (signal: NodeJS.Signals) => running.stop(signal),
    startAgain: () => start({ EARSHOT_PORT: `${port}`, EARSHOT_ADMIN_PORT: `${adminPort}` }).ready(),

    /** A player on the Node SDK, with the texts that it has heard. */
    async player(id: string, { name = id, scene = 'playground', pos = undefined as number[] | undefined } = {}) {
      const player = playerAt(port, token({ sub: id, name, scenes: ['*'] }, secret('token-secret')));
      const heard: string[] = [];
      player.on('message', ({ text }) => heard.push(text));
      await player.ready;
      if (pos) await player.enter(scene, pos);
      return Object.assign(player, { heard });
    },

    async rest(method: string, path: string, body?: object) {
      const headers = { authorization: `Bearer ${key}`, ...(body && { 'content-type': 'application/json' }) };
      const response = await fetch(new URL(path, consoleUrl), { method, headers, body: body && JSON.stringify(body) });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
      return text && JSON.parse(text);
    },
  };
}

/** Types a line into the playground's chat box. */
export async function send(page: Page, line: string) {
  const input = page.getByRole('textbox', { name: 'Message' });
  await input.fill(line);
  await input.press('Enter');
}
