import { describe, expect, test } from 'vitest';
import { startForSuite } from '../command/processes.ts';
import { CHROMIUM, text } from './chromium.ts';
import { ask, button, go, panel, useConsole } from './console.ts';
import { startDev } from './dev.ts';

const VIEWER_KEY = 'a-key-that-may-only-read-0123456789';
const MODERATOR_KEY = 'a-key-that-may-moderate-0123456789';

describe.skipIf(!CHROMIUM)('the console’s sign-in, roles and shared behaviour', { timeout: 120_000 }, () => {
  const { open, signIn } = useConsole();

  // A test that needs empty lists starts a server of its own.
  let dev: Awaited<ReturnType<typeof startDev>>;
  startForSuite(async () => {
    dev = await startDev({
      adminKeys: [
        { name: 'viewer', key: VIEWER_KEY, readOnly: true },
        { name: 'Zoë', key: MODERATOR_KEY, role: 'moderator' },
      ],
    });
  });

  test('it asks for the key, keeps it through a reload, and forgets it on signing out', async () => {
    const page = await open(dev.consoleUrl);
    for (const wrong of ['nonsense', 'ключ']) {
      await page.getByLabel('Admin key').fill(wrong);
      await page.keyboard.press('Enter');
      await text(page.getByRole('alert')).toBe('That is not an admin key.');
    }
    await page.getByLabel('Admin key').fill(` ${dev.key} `);
    await page.keyboard.press('Enter');
    await text(page.getByRole('heading', { level: 1 })).toBe('Scenes');
    await page.reload();
    await button(page, 'Sign out').click();
    await page.reload();
    expect(await page.getByLabel('Admin key').inputValue()).toBe('');
  });

  test('every page says that it is empty, loading, or out of reach, and recovers', async () => {
    const dev = await startDev();
    const page = await signIn(dev);
    const main = () => text(page.getByRole('main'));
    const empty = {
      Scenes: 'Nobody is in a scene',
      'Scene settings': 'An interior is a place',
      Gateways: 'Deliveries a second 0',
      Channels: 'Nothing has been said here',
      Players: 'Nobody has connected yet',
      Reports: 'No report is waiting',
      'Word filter': '(0 lines)',
      Announcements: 'Nothing is scheduled',
      Webhooks: 'There are no webhooks',
      'Exports, erasures': 'Nothing has been exported',
      'Audit log': 'Nothing has been changed',
    };
    for (const [name, words] of Object.entries(empty).reverse()) {
      const held = [];
      await page.route('**/v1/**', (route) => held.push(route));
      await go(page, name);
      await main().toContain('Loading…');
      await expect
        .poll(async () => {
          for (const route of held.splice(0)) await route.abort();
          return page.getByRole('main').innerText();
        })
        .toContain('did not answer');
      await page.unroute('**/v1/**');
      // One that was caught at the last moment may or may not have been let go.
      await Promise.allSettled(held.map((route) => route.abort()));
      await expect
        .poll(async () => {
          await button(page, 'Try again').evaluateAll((buttons) => buttons.map((retry) => retry.click()));
          return (await page.getByRole('main').innerText()).replace(/\s+/g, ' ');
        })
        .toContain(words);
    }

    await dev.player('alice', { pos: [1, 1] });
    await main().toContain('Players 1');
    await dev.stop('SIGKILL');
    await main().toMatch(/may be out of date.*Players 1/);
    await dev.startAgain();
    await text(page.getByRole('alert')).toBe('');
  });

  test('by keyboard alone, a player is found and muted, and a dialog can be left', async () => {
    const ulla = await dev.player('p1', { name: 'Ulla' });
    await dev.player('p2', { name: 'Bob' });
    const page = await signIn(dev);
    const { keyboard } = page;
    async function tabTo(locator, key = 'Tab') {
      await locator.waitFor();
      for (let presses = 0; !(await locator.evaluate((element) => element.matches(':focus-visible'))); presses++) {
        expect(presses).toBeLessThan(20);
        await keyboard.press(key);
      }
    }
    await tabTo(page.getByRole('link', { name: 'Players' }), 'Shift+Tab');
    await keyboard.press('Enter');
    await expect
      .poll(() => page.evaluate('document.activeElement.textContent + document.activeElement.tagName'))
      .toBe('PlayersH1');
    await tabTo(page.getByRole('searchbox'));
    await keyboard.type('ull');
    await text(panel(page, 'Find a player')).toBe('Find a player Ulla p1 online');
    await tabTo(page.getByRole('link', { name: 'Ulla' }));
    await keyboard.press('Enter');
    await tabTo(button(page, 'Mute'));
    await keyboard.press('Enter');
    await page.getByRole('dialog').waitFor();
    await keyboard.press('Escape');
    await page.locator('dialog').waitFor({ state: 'detached' });
    await keyboard.press('Enter');
    await tabTo(page.getByLabel('Reason'));
    await keyboard.type('spam\n');
    await text(panel(page, 'Mutes and bans')).toMatch(/mute in (9|10) minutes spam admin/);
    await expect(ulla.say('world', 'hello')).rejects.toMatchObject({ code: 'muted' });
  });

  test('a read-only key can look but has no way to change', async () => {
    await dev.player('alice');
    const page = await signIn(dev, 'players?id=alice', { key: VIEWER_KEY });
    expect(await button(page, 'Ban').isDisabled()).toBe(true);
    await go(page, 'Word filter');
    expect(await button(page, 'Save').isDisabled()).toBe(true);
    await text(page.getByRole('banner')).toContain('viewer read-only');
    expect(await page.getByRole('navigation').getByRole('link', { name: 'Reports' }).count()).toBe(0);
  });

  test('a moderator’s key can sanction, but cannot add a webhook or a channel', async () => {
    await dev.player('erin');
    const page = await signIn(dev, 'players?id=erin', { key: MODERATOR_KEY });
    await text(page.getByRole('banner')).toContain('Zoë moderator');
    await ask(page, page, 'Ban');
    await text(panel(page, 'Mutes and bans')).toContain('Zoë');
    await go(page, 'Webhooks');
    expect(await button(page, 'Add').isDisabled()).toBe(true);
    await go(page, 'Channels');
    expect(await button(page, 'Create').isDisabled()).toBe(true);
  });
});
