import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CHROMIUM, MARKUP, overflowsSideways, PHONE, text } from './chromium.ts';
import { ask, button, go, panel, useConsole } from './console.ts';
import { startDev } from './dev.ts';

describe.skipIf(!CHROMIUM)('moderating in the console', { timeout: 120_000 }, () => {
  const { signIn } = useConsole();
  const notice = (page) => text(page.locator('.notice'));

  async function report(reporter, author, line) {
    const { id } = await author.say('world', line);
    await expect.poll(() => reporter.heard, { interval: 5 }).toContain(line);
    await reporter.report({ id, channel: 'world' });
    return id;
  }

  test('what is in force is shown and never shortened unasked, and the notices say what happened', async () => {
    const dev = await startDev();
    const [rude, ann] = [await dev.player('p1', { name: 'Rude' }), await dev.player('p2', { name: 'Ann' })];
    const gone = await report(ann, rude, 'first');
    await report(ann, rude, 'second');
    await dev.rest('DELETE', `/v1/channels/world/messages/${gone}`);
    const page = await signIn(dev, 'reports');
    const dialog = page.getByRole('dialog');

    for (const verb of ['Ban', 'Mute']) {
      const kind = verb.toLowerCase();
      const inForce = async () => (await dev.rest('GET', `/v1/sanctions?kind=${kind}`)).items[0];
      // A colleague acts while the dialog is open.
      await button(page, verb).click();
      await text(dialog).toMatch(/in force/i);
      await dev.rest('PUT', `/v1/players/p1/${kind}`, { reason: 'threats' });
      await button(dialog, verb).click();
      await text(dialog.getByRole('alert')).toContain(`A longer ${kind} is in force`);
      await text(dialog).toContain(`In force: ${kind}, ending when lifted, by admin. threats`);
      expect(await inForce()).toMatchObject({ until: null, reason: 'threats' });
      await dialog.getByLabel('Shorten').check();
      await button(dialog, verb).click();
      await notice(page).toMatch(new RegExp(`^${verb}.*Rude \\(p1\\)`));
      expect(await inForce()).toMatchObject({ until: expect.any(Number), reason: 'threats' });
    }
    await text(panel(page, 'Past sanctions')).toMatch(
      /Muted by admin For 10 minutes.*Banned by admin Until lifted · Reason: threats/,
    );

    await ask(page, page, 'Kick');
    await notice(page).toBe('Rude (p1) was offline, so nothing was done.');
    await ask(page, page, 'Uphold all');
    await notice(page).toMatch(/^Upheld 2 reports\. Deleted 1 message\. Could not delete 1 message/);

    const lookUps = [];
    await dev.rest('PUT', '/v1/players/p2/mute', { seconds: 60 });
    page.on('request', (request) => request.url().includes('/v1/names') && lookUps.push(request.url()));
    await page.goto(`${dev.consoleUrl}#/audit`);
    await page.reload();
    await text(page.locator('tbody')).toMatch(/Muted Ann For 1 minute.*Closed a report Rude/);
    expect(lookUps.map((url) => JSON.parse(new URL(url).searchParams.get('ids')).sort())).toContainEqual(['p1', 'p2']);
    await page.getByLabel('About').fill('rude');
    await page.getByLabel('By', { exact: true }).fill('admin');
    await page.getByLabel('Action').selectOption('Sanctions');
    await button(page, 'Filter').click();
    await text(page.locator('tbody .tag')).toBe('Ordered a kick Muted Muted Banned Banned');
    await go(page, 'Players');
    await button(page, 'bans').click();
    await text(page.locator('tbody')).toMatch(/^Rude ban in \d+ minutes threats admin Lift$/);
  });

  test('reports are grouped by player, a flag names the filter, and an emptied page gives way to the one before', async () => {
    const dev = await startDev();
    const [ann, bob, cat] = await Promise.all(['Ann', 'Bob', 'Cat'].map((name) => dev.player(`id-${name}`, { name })));
    for (let n = 0; n < 25; n++) await report(ann, bob, `line ${n}`);
    await report(ann, cat, 'one');
    await report(bob, cat, 'two');
    const page = await signIn(dev, 'reports');
    const queue = panel(page, 'Reported players');
    await text(queue).toContain('Bob 25');
    await button(queue, 'Next').click();
    await text(panel(page, 'Cat (id-Cat)')).toContain('2 open reports');
    await ask(page, page, 'Dismiss all');
    await notice(page).toBe('Dismissed 2 reports.');
    await text(panel(page, 'Bob (id-Bob)')).toContain('25 open reports');
    await text(queue).toBe('Reported players oldest first Bob 25');

    await dev.rest('PUT', '/v1/filter', { words: [], report: ['meet me'] });
    await expect
      .poll(async () => JSON.stringify(await dev.rest('GET', '/v1/filter/trial?text=meet me')))
      .toContain('["meet me"]');
    await cat.say('world', 'meet me outside');
    await page.goto(`${dev.consoleUrl}#/reports?player=id-Cat`);
    await text(panel(page, 'On world')).toMatch(/Reported by Automatic filter.*Flagged: meet me/);
  });

  test('a player’s page has friends, rules, revocation, export and erasure', async () => {
    const dev = await startDev();
    const ann = await dev.player('p1', { name: 'Ann' });
    await dev.player('p2', { name: 'Bob' });
    await ann.say('world', 'remember me');
    await dev.rest('PUT', '/v1/players/p1/friends/p2');
    await dev.rest('PUT', '/v1/players/p1/rules', { channels: ['world'], ranges: [] });
    const page = await signIn(dev, 'players?id=p1');
    await text(panel(page, 'Friends')).toBe('Friends Bob online');
    await text(panel(page, 'Ann')).toContain('Connections Main, on');

    await ask(page, panel(page, 'Rules'), 'Change', async (dialog) => {
      await dialog.getByLabel('May say').selectOption('Only presets');
      await dialog.getByLabel('Types of channel').fill('');
      await dialog.getByLabel('Heard on').fill('dead, main');
      await dev.rest('PUT', '/v1/players/p1/rules', { channels: ['world'], ranges: [], contact: 'friends' });
    });
    await text(panel(page, 'Rules')).toContain('May say Only presets May be contacted by Friends');
    expect(await dev.rest('GET', '/v1/players/p1/rules')).toEqual({
      send: 'presets',
      contact: 'friends',
      ranges: [],
      layers: { heardOn: ['dead', 'main'] },
    });

    await ask(page, page, 'Revoke');
    await expect.poll(() => ann.status).toBe('closed');
    await ask(page, page, 'Restore');
    await text(panel(page, 'Tokens and data')).toContain('No token has been revoked');

    await ask(page, page, 'Export');
    await text(page.locator('tbody')).toMatch(/Export Ann .* done 1 message/);
    const [download] = await Promise.all([page.waitForEvent('download'), ask(page, page, 'Download')]);
    expect(readFileSync(await download.path(), 'utf8')).toContain('remember me');

    await page.getByRole('link', { name: 'Ann', exact: true }).click();
    await ask(page, page, 'Erase', async (dialog) => {
      await dialog.getByLabel('Type their id').fill('p2');
      await button(dialog, 'Erase').click();
      await text(dialog.getByRole('alert')).toBe('That is not this player’s id.');
      await dialog.getByLabel('Type their id').fill('p1');
    });
    await text(page.locator('tbody tr').first()).toMatch(/^Erasure .* done 1 message/);
    expect((await dev.rest('GET', '/v1/channels/world/messages')).items).toEqual([]);
  });

  test('players are kicked, banned and let back in, and the audit log has it', async () => {
    const dev = await startDev();
    const id = 'a/b?c#d &%';
    const first = await dev.player(id);
    const page = await signIn(dev, `players?${new URLSearchParams({ id })}`);
    await ask(page, page, 'Kick');
    await expect.poll(() => first.status).toBe('closed');
    await ask(page, page, 'Ban', (dialog) => dialog.getByRole('combobox').selectOption('Until lifted'));
    await text(panel(page, 'Mutes and bans')).toContain('ban when lifted');
    await expect(dev.player(id)).rejects.toMatchObject({ closeCode: 4503 });
    await ask(page, page, 'Lift');
    await dev.player(id);
    await page.getByRole('main').getByRole('link', { name: 'Audit log' }).click();
    await text(page.locator('tbody .tag')).toBe('Lifted a ban Banned Ordered a kick');
  });

  test('a report is upheld, and on a phone its markup stays text on every page', async () => {
    const dev = await startDev();
    const rude = await dev.player(MARKUP, { pos: [0, 0] });
    const alice = await dev.player('alice', { name: 'W'.repeat(128), pos: [1, 0] });
    await alice.say('world', 'W'.repeat(500));
    const { id } = await rude.say('world', MARKUP);
    await expect.poll(() => alice.heard).toContain(MARKUP);
    await alice.report({ id, channel: 'world' }, MARKUP);
    await dev.rest('PUT', '/v1/players/alice/mute', { reason: MARKUP });
    await dev.rest('POST', '/v1/announcements', { channel: 'world', text: MARKUP, cron: '0 0 1 1 *' });

    const page = await signIn(dev, '', PHONE);
    const explain = `explain?${new URLSearchParams({ from: MARKUP, to: 'alice' })}`;
    for (const route of [
      'scenes?scene=playground&cx=0&cy=0',
      'channels',
      'players?id=alice',
      'announcements',
      explain,
      'audit',
      'reports',
    ]) {
      await page.goto(`${dev.consoleUrl}#/${route}`);
      await expect.poll(() => page.title()).toMatch(new RegExp(route === explain ? 'Why' : route.slice(0, 5), 'i'));
      await text(page.getByRole('main')).toContain(MARKUP);
      await text(page.getByRole('main')).not.toContain('Loading…');
      expect(await page.locator('main img, main b').count(), route).toBe(0);
      expect(await overflowsSideways(page), route).toBe(false);
    }
    await ask(page, page, 'Uphold');
    await text(page.getByRole('main')).toContain('No report is waiting');
    expect((await alice.history('world')).messages.map(({ from }) => from)).toEqual(['alice']);
    await page.getByRole('link', { name: 'closed' }).click();
    await text(page.getByRole('main')).toMatch(/upheld.*Closed by admin/);
  });

  test('a report of masked local speech shows what was typed, and where', async () => {
    const dev = await startDev();
    await dev.rest('PUT', '/v1/filter', { words: ['darn'] });
    await expect
      .poll(async () => JSON.stringify(await dev.rest('GET', '/v1/filter/trial?text=darn')))
      .toContain('****');
    const rude = await dev.player('rude', { pos: [12.34, 5] });
    const alice = await dev.player('alice', { pos: [11, 5] });
    const { id } = await rude.say('local', `darn ${MARKUP}`);
    await expect.poll(() => alice.heard).toContain(`**** ${MARKUP}`);
    await alice.report({ id, channel: 'local' });

    const page = await signIn(dev, 'reports');
    await text(page.getByRole('main')).toContain(`**** ${MARKUP} typed: darn ${MARKUP}`);
    await text(page.getByRole('main')).toContain('Said in playground, line 1, at 12.3, 5, 0');
    expect(await page.locator('main img, main b').count()).toBe(0);
  });
});
