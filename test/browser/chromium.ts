import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { findTool } from '../support/tools.ts';

export const CHROMIUM = findTool('the browser tests', 'chromium', 'chromium-browser', 'google-chrome');
export const PHONE = { viewport: { width: 360, height: 720 }, hasTouch: true };
export const MARKUP = '<img src=x onerror=alert(1)><b>[color=red]&amp;';

interface PageOptions extends BrowserContextOptions {
  /** False for a page that is not Earshot's own, and may reach other origins. */
  isGuarded?: boolean;
}

function launchChromium(...args: string[]): Promise<Browser> {
  const quiet = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];
  return chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', ...quiet, ...args] });
}

/**
 * One Chromium for a file. The function that it returns opens a page in a profile of its own, and fails the test if
 * that page throws, breaks its Content-Security-Policy or asks another origin for anything.
 */
export function useChromium(...args: string[]) {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium(...args);
  });
  afterAll(() => browser?.close());

  return async (url?: string, { isGuarded = true, ...options }: PageOptions = {}): Promise<Page> => {
    const context = await browser.newContext({ viewport: { width: 1100, height: 700 }, ...options });
    const page = await context.newPage();
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(`${error}`));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    if (isGuarded) {
      const isOwn = (url: string) => page.url() === 'about:blank' || new URL(url).origin === new URL(page.url()).origin;
      page.on('console', (line) => /Content Security Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
      page.on('request', (request) => isOwn(request.url()) || faults.push(request.url()));
    }
    if (url) await page.goto(url);
    return page;
  };
}

/** For `await text(locator).toContain(…)`, which waits until it does. */
export function text(locator: Locator) {
  return expect.poll(async () => (await locator.allInnerTexts()).join('\n').replace(/\s+/g, ' ').trim(), {
    interval: 50,
    timeout: 30_000,
  });
}

export function overflowsSideways(page: Page): Promise<boolean> {
  return page.evaluate('document.documentElement.scrollWidth > document.documentElement.clientWidth');
}
