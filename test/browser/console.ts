import { useChromium } from './chromium.ts';

export const panel = (page, name) => page.getByRole('region', { name, exact: true });
export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const go = (page, name) =>
  page.getByRole('navigation', { name: 'Sections' }).getByRole('link', { name }).click();

/** Presses a button that asks first, fills in its dialog and confirms. */
export async function ask(page, within, verb, fill = async (_dialog) => {}) {
  await button(within, verb).click();
  const dialog = page.getByRole('dialog');
  await fill(dialog);
  await button(dialog, verb).click();
  await dialog.waitFor({ state: 'detached' });
}

async function signInAt(page, key) {
  await page.getByLabel('Admin key').fill(key);
  await page.keyboard.press('Enter');
  await button(page, 'Sign out').waitFor();
  return page;
}

/** One Chromium for a file. `signIn` opens a page of the console in it. */
export function useConsole() {
  const open = useChromium();
  const signIn = async (dev, route = '', { key = dev.key, ...options } = {}) =>
    signInAt(await open(`${dev.consoleUrl}#/${route}`, options), key);
  return { open, signIn };
}

/** The next request to `url` reaches the admin, but its reply is lost. */
export function loseNextReply(page, url) {
  const lose = async (route) => {
    if (route.request().method() === 'GET') return route.fallback();
    await route.fetch();
    await route.abort();
    await page.unroute(url, lose);
  };
  return page.route(url, lose);
}
