import { describe, test } from 'vitest';
import { CHROMIUM, text } from './chromium.ts';
import { panel, useConsole } from './console.ts';
import { startDev } from './dev.ts';

describe.skipIf(!CHROMIUM)('“why not heard?” in the console', { timeout: 120_000 }, () => {
  const { signIn } = useConsole();

  test('it gives the deciding rule, and follows the players', async () => {
    const dev = await startDev();
    await dev.player('alice', { pos: [0, 0] });
    const bob = await dev.player('bob', { pos: [60, 0] });
    const page = await signIn(dev, 'explain');
    const answer = () => text(panel(page, 'Answer'));
    await page.getByLabel('A, who speaks').fill('alice');
    await page.getByLabel('B, who listens').fill('bob');
    await page.keyboard.press('Enter');
    await answer().toMatch(/B does not hear A.*Distance 60 of at most 50.*too_far/);
    bob.move([30, 0, 16]);
    await answer().toMatch(/B does not hear A.*Height difference 16 of at most 10/);
    bob.move([1, 0, 0]);
    await answer().toMatch(/B hears A.*B sees A/);
    await dev.rest('PUT', '/v1/players/alice/rules', { layers: { heardOn: ['dead'], seenOn: ['mist'] } });
    await answer().toMatch(/B does not hear A.*heard on \["dead"\].*B does not see A.*seen on \["mist"\]/);
    await dev.rest('DELETE', '/v1/players/alice/rules');
    const polygon = [
      [0.5, -1],
      [2, -1],
      [2, 1],
      [0.5, 1],
    ];
    await dev.rest('PUT', '/v1/scenes/playground/interiors/booth', { polygon });
    await answer().toMatch(/B does not hear A.*"bob" is inside booth, which blocks speech.*B sees A/);
    await bob.block('alice');
    await page.getByLabel('Channel').fill('world');
    await page.keyboard.press('Enter');
    await answer().toContain('"bob" has blocked "alice"');
    await bob.unblock('alice');
    await answer().toContain('B hears A');
  });
});
