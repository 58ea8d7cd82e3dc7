import { describe, expect, test } from 'vitest';
import { CHROMIUM, text } from './chromium.ts';
import { ask, button, panel, useConsole } from './console.ts';
import { startDev } from './dev.ts';

describe.skipIf(!CHROMIUM)('channels and announcements in the console', { timeout: 120_000 }, () => {
  const { signIn } = useConsole();

  test('a channel is made, filled, paged through, changed and deleted', async () => {
    const dev = await startDev();
    const alice = await dev.player('alice');
    const page = await signIn(dev, 'channels');
    await ask(page, page, 'Create', async (dialog) => {
      await dialog.getByLabel('Id').fill('clan:red');
      await button(dialog, 'Create').click();
      await text(dialog.getByRole('alert')).toBe('There is no channel type "clan".');
      await dialog.getByLabel('Id').fill('guild:red');
    });
    await page.getByLabel('New member').fill('alice');
    await button(page, 'Add').click();
    await text(panel(page, 'Members')).toContain('alice online');
    await ask(page, panel(page, 'Members'), 'Set role', (dialog) =>
      dialog.getByRole('combobox').selectOption('moderator'),
    );
    await text(panel(page, 'Members')).toContain('alice moderator online');
    await expect.poll(() => alice.channels.has('guild:red')).toBe(true);
    for (let n = 1; n <= 20; n++) await alice.say('guild:red', `line-${n}.`);
    await page.getByLabel('Speak as the system').fill('welcome');
    await button(page, 'Send').click();
    await text(panel(page, 'History')).toMatch(/system welcome.*line-20\..*line-2\./);
    await button(page, 'Older').click();
    await text(page.locator('.line > p')).toBe('alice line-1.');
    await ask(page, panel(page, 'History'), 'Delete');
    await text(panel(page, 'History')).toMatch(/system welcome.*line-2\./);
    expect(await button(page, 'Older').count()).toBe(0);

    await ask(page, page, 'Change', (dialog) => dialog.getByLabel('Read-only').check());
    await expect.poll(() => alice.say('guild:red', 'hello').catch(({ code }) => code)).toBe('forbidden');
    await ask(page, panel(page, 'guild:red'), 'Delete');
    await text(panel(page, 'All channels')).toBe('All channels Create world');
  });

  test('announcements are sent now, scheduled in the browser’s time zone, and deleted', async () => {
    const dev = await startDev();
    const alice = await dev.player('alice');
    const page = await signIn(dev, 'announcements', { timezoneId: 'Asia/Tokyo' });
    await page.getByLabel('Message').fill('right now');
    await button(page, 'Send').click();
    await text(page.locator('.notice')).toBe('Sent.');
    await expect.poll(() => alice.heard).toEqual(['right now']);

    const year = new Date().getFullYear() + 1;
    await page.getByLabel('Message').fill('later');
    await button(page, 'once').click();
    await page.getByLabel('At (Asia/Tokyo)').fill(`${year}-06-01T09:00`);
    await button(page, 'Schedule').click();
    await text(panel(page, 'Scheduled')).toContain('later world no');
    expect((await dev.rest('GET', '/v1/announcements')).items[0].nextAt).toBe(Date.UTC(year, 5, 1));
    await ask(page, page, 'Delete');

    await page.getByLabel('Message').fill('weekly');
    await button(page, 'repeating').click();
    await page.getByLabel('Cron pattern').fill('whenever');
    await button(page, 'Schedule').click();
    await text(page.getByRole('alert')).toMatch(/cron/i);
    await page.getByLabel('Cron pattern').fill('0 18 * * FRI');
    await button(page, 'Schedule').click();
    await text(page.locator('tbody')).toMatch(/^weekly world 0 18 \* \* FRI Asia\/Tokyo/);
  });
});
