import { describe, expect, test } from 'vitest';
import { CHROMIUM, overflowsSideways, PHONE, text } from './chromium.ts';
import { ask, button, go, panel, useConsole } from './console.ts';
import { startDev } from './dev.ts';

describe.skipIf(!CHROMIUM)('scenes in the console', { timeout: 120_000 }, () => {
  const { signIn } = useConsole();

  test('one click reaches the fullest cell, and a scene is made, changed, given interiors and deleted', async () => {
    const dev = await startDev();
    // The four share a square of the map, but the three share a cell.
    for (const [n, x] of [0, 50, 100, 150, 8000, 8000, 8000].entries()) await dev.player(`p${n}`, { pos: [x, 0] });
    const page = await signIn(dev);
    await expect.poll(() => page.locator('.tiles .hot').getAttribute('title')).toContain('3 in the fullest');
    await page.getByRole('link', { name: 'The fullest cell' }).click();
    await text(panel(page, 'Cell 160:0')).toMatch(/p4.*p5.*p6/);
    await button(page, 'Cell 160:0, 3 players').waitFor();

    await go(page, 'Scene settings');
    await ask(page, page, 'Create', (dialog) => dialog.getByLabel('Name').fill('harbour'));
    const scene = () => dev.rest('GET', '/v1/scenes/harbour');
    await ask(page, panel(page, 'harbour'), 'Change', async (dialog) => {
      await dialog.getByLabel('Tick rate').fill('99');
      await button(dialog, 'Change').click();
      await text(dialog.getByRole('alert')).toBe('“Tick rate” must be at most 60.');
      await dialog.getByLabel('Tick rate').fill('20');
      await dialog.getByLabel('Teams in view').selectOption('yes');
      await dev.rest('PATCH', '/v1/scenes/harbour', { view: 80 });
    });
    await ask(page, panel(page, 'Hearing ranges'), 'Add', async (dialog) => {
      await dialog.getByLabel('Name', { exact: true }).fill('horn');
      await dialog.getByLabel('Radius').fill('400');
      await dialog.getByLabel('Through walls').check();
    });
    expect(await scene()).toMatchObject({
      tickRate: 20,
      teamsInView: true,
      view: 80,
      ranges: { say: 50, horn: { radius: 400, throughWalls: true } },
    });

    const interiors = panel(page, 'Interiors');
    await ask(page, interiors, 'Add', async (dialog) => {
      await dialog.getByLabel('Name').fill('inn');
      await dialog.getByLabel('Corners').fill('0, 0\n20, 10\n20, 0\n0, 10');
      await button(dialog, 'Add').click();
      await text(dialog.getByRole('alert')).toMatch(/^“Corners” /);
      await dialog.getByLabel('Corners').fill('0, 0\n20, 0\n20, 10');
    });
    await expect.poll(() => interiors.locator('polygon').getAttribute('points')).toBe('0,0 20,0 20,10');
    await ask(page, interiors, 'Change', (dialog) => dialog.getByLabel('Blocks sight').check());
    await text(interiors).toContain('inn speech and sight');
    await page.setViewportSize(PHONE.viewport);
    expect(await overflowsSideways(page)).toBe(false);
    await ask(page, interiors, 'Delete');
    expect((await scene()).interiors).toEqual({});
    await ask(page, panel(page, 'harbour'), 'Delete');
    await expect(scene()).rejects.toThrow('not_found');
  });

  test('the heat map follows players, names those in a cell, and zooms in on a vast world', async () => {
    const dev = await startDev();
    const [alice, bob] = [await dev.player('alice', { pos: [10, 10] }), await dev.player('bob', { pos: [20, 20] })];
    await dev.player('carol', { scene: 'default/7', pos: [0, 0] });
    const page = await signIn(dev);
    await text(panel(page, 'Occupied lines')).toContain('default/7 line 1 1 playground line 1 2');
    await button(page, 'Cell 1:1, 2 players').click();
    await text(panel(page, 'Cell 1:1')).toContain('alice 10, 10, 0 bob 20, 20, 0');

    bob.move([-60, 120]);
    await button(page, 'Cell -1:3, 1 player').waitFor();
    await ask(page, panel(page, 'Cell 1:1'), 'Speak', (dialog) => dialog.getByLabel('Message').fill('move along'));
    await expect.poll(() => [alice.heard, bob.heard]).toEqual([['move along'], []]);

    bob.move([50_000, 0]);
    await page
      .getByRole('button', { name: /^Cells from/ })
      .nth(1)
      .click();
    await button(page, 'Cell 1000:0, 1 player').waitFor();
    await text(panel(page, 'Cell 1000:0')).toContain('bob');

    await go(page, 'Gateways');
    await text(panel(page, 'All together')).toContain('Players 3');
  });
});
