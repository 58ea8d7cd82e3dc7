import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CHROMIUM, text } from './chromium.ts';
import { ask, panel, useConsole } from './console.ts';
import { startDev } from './dev.ts';

describe.skipIf(!CHROMIUM)('webhooks in the console', { timeout: 120_000 }, () => {
  const { signIn } = useConsole();

  test('a webhook shows its secret once, and a failed delivery is replayed', async () => {
    const dev = await startDev();
    const statuses = [500, 200];
    const backend = createServer((_, response) => response.writeHead(statuses.shift() ?? 200).end());
    await once(backend.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void backend.close().closeAllConnections());
    const page = await signIn(dev, 'webhooks');
    await ask(page, page, 'Add', async (dialog) => {
      await dialog.getByLabel('URL').fill(`http://127.0.0.1:${backend.address().port}/`);
      await dialog.getByLabel('player.muted').check();
    });
    await text(page.getByRole('main')).toContain('whsec_');
    const [{ id }] = (await dev.rest('GET', '/v1/webhooks')).items;
    await dev.rest('PATCH', `/v1/webhooks/${id}`, { attempts: 1 });
    await dev.rest('PUT', '/v1/players/dave/mute', {});

    await page.reload();
    await text(panel(page, 'Failed deliveries')).toMatch(/player\.muted.*500/);
    await text(page.getByRole('main')).not.toContain('whsec_');
    await ask(page, page, 'Replay');
    await expect.poll(() => statuses).toEqual([]);
    await ask(page, page, 'Delete');
    await text(page.getByRole('main')).toContain('There are no webhooks');
  });
});
