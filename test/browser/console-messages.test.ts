import { describe, expect, test } from 'vitest';
import { CHROMIUM, MARKUP, overflowsSideways, PHONE, text } from './chromium.ts';
import { useConsole } from './console.ts';
import { startDev } from './dev.ts';

describe.skipIf(!CHROMIUM)('the console’s page of messages', { timeout: 120_000 }, () => {
  const { signIn } = useConsole();

  test('it shows a player’s messages as text, searches them, and leaves one audit entry for each look', async () => {
    const dev = await startDev();
    const [ann, bob] = [await dev.player('ann'), await dev.player('bob')];
    await ann.say('world', MARKUP);
    await bob.say('world', 'not hers');
    await bob.whisper('ann', 'cheap gold');

    const page = await signIn(dev, 'players?id=ann');
    await page.getByRole('link', { name: 'Their messages' }).click();
    const found = page.getByRole('region', { name: 'Written by or whispered to ann' });
    await text(found).toContain(MARKUP);
    await text(found).toContain('cheap gold');
    await text(found).not.toContain('not hers');

    await page.getByLabel('Containing').pressSequentially('GOLD');
    await page.keyboard.press('Enter');
    await expect.poll(() => found.locator('.line').allInnerTexts()).toEqual([expect.stringContaining('cheap gold')]);
    await page.setViewportSize(PHONE.viewport);
    expect(await overflowsSideways(page)).toBe(false);
    const { items } = await dev.rest('GET', '/v1/audit?action=listPlayerMessages');
    expect(items.map(({ details }) => details.search)).toEqual(['GOLD', undefined]);
  });
});
