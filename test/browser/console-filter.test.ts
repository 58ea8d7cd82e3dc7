import { describe, expect, test } from 'vitest';
import { CHROMIUM, text } from './chromium.ts';
import { ask, button, panel, useConsole } from './console.ts';
import { startDev } from './dev.ts';

const KEY = 'the-key-of-a-moderator-0123456789ab';

describe.skipIf(!CHROMIUM)('the console’s word filter', { timeout: 120_000 }, () => {
  const { signIn } = useConsole();

  test('all four lists are edited and tried, edits are not lost unasked, and a file is previewed', async () => {
    const dev = await startDev({ adminKeys: [{ name: 'Zoë', key: KEY, role: 'moderator' }] });
    const page = await signIn(dev, 'filter', { key: KEY });
    const lists = { Caught: 'darn\nheck', Allowed: 'darn good', Refused: 'frak', Reported: 'meet me' };
    for (const [list, words] of Object.entries(lists)) await page.getByLabel(`${list} words`).fill(words);

    const asked: string[] = [];
    page.on('dialog', (dialog) => dialog.dismiss().then(() => asked.push(dialog.type())));
    const elsewhere = page.getByRole('navigation', { name: 'Sections' }).getByRole('link', { name: 'Players' });
    await elsewhere.click();
    await expect.poll(() => asked).toEqual(['confirm']);
    await expect.poll(() => page.url()).toMatch(/#\/filter$/);
    await page.evaluate('setTimeout(() => location.reload())');
    await expect.poll(() => asked).toEqual(['confirm', 'beforeunload']);
    await button(page, 'Save').click();

    const trial = panel(page, 'Try the saved filter');
    await text(panel(page, 'Lists')).toContain('(2 lines)');
    const saved = await dev.rest('GET', '/v1/filter');
    expect(saved).toMatchObject({ allow: ['darn good'], reject: ['frak'], report: ['meet me'] });
    await expect
      .poll(async () => (await dev.rest('GET', '/v1/filter/trial?text=darn')).text, { timeout: 10_000 })
      .toBe('****');
    await trial.getByRole('searchbox').fill('d4rn, meet me');
    await text(trial).toMatch(/Others read \*{4}, meet me.*A report is filed/);
    await trial.getByRole('searchbox').fill('frak');
    await text(trial).toContain('Others read refused');

    await button(page, 'Upload').click();
    const dialog = page.getByRole('dialog');
    const lines = ['Swear words', 'darn', '\xb1\xbf\xb5\xb0', '1', 'x'.repeat(101), '<b>a</b>'];
    const buffer = Buffer.from(lines.join('\n'), 'latin1');
    await dialog.getByLabel('Text or CSV file').setInputFiles({ name: 'words.txt', mimeType: 'text/plain', buffer });
    await text(dialog.getByRole('alert')).toMatch(/encoding=gb18030 gives "[^"]*笨蛋/);
    await dialog.getByLabel('Encoding').fill('gb18030');
    const preview = panel(page, 'Preview');
    await text(preview).toContain('Will be listed 4 · darn · 笨蛋 · 1 · <b>a</b>');
    await text(preview).toContain('No longer listed 1 · heck');
    await text(preview).toMatch(/“Swear words”, is a heading.*line 5.*is too long.*“1” would catch an everyday number/);
    expect(await dev.rest('GET', '/v1/filter')).toEqual(saved);
    await button(dialog, 'Upload').click();
    await expect.poll(() => page.getByLabel('Caught words').inputValue()).toBe('darn\n笨蛋\n1\n<b>a</b>');
    const { items } = await dev.rest('GET', '/v1/audit');
    expect(items.map(({ action }) => action)).toEqual(['uploadWordList', 'previewWordList', 'setFilter']);
    expect(JSON.stringify(items)).toContain('Zoë');

    await elsewhere.click();
    await text(page.getByRole('heading', { level: 1 })).toBe('Players');
    expect(asked).toHaveLength(2);
  });

  test('the word filter is edited, tried and uploaded, and never saved over someone else’s change', async () => {
    const dev = await startDev();
    const page = await signIn(dev, 'filter');
    const words = page.getByLabel('Caught words');
    await words.fill('darn\n\n heck \n');
    await page.getByRole('searchbox').fill('Darn it');
    await text(panel(page, 'Try the saved filter')).toContain('Caught Nothing');
    await button(page, 'Save').click();
    await text(panel(page, 'Try the saved filter')).toContain('Others read **** it');

    const file = { name: 'words.txt', mimeType: 'text/plain', buffer: Buffer.from('\ufeffblast\r\ndrat\r\n') };
    await ask(page, page, 'Upload', (dialog) => dialog.getByLabel('Text or CSV file').setInputFiles(file));
    await expect.poll(() => words.inputValue()).toBe('blast\ndrat');

    await dev.rest('PUT', '/v1/filter', { words: ['theirs'] });
    await button(page, 'Save').click();
    await text(page.getByRole('alert')).toContain('Someone else has changed the filter');
    expect((await dev.rest('GET', '/v1/filter')).words).toEqual(['theirs']);
  });
});
