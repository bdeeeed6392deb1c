import axe from 'axe-core';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { expect } from 'vitest';
import { findChromium } from '../../bench/browser.js';

function isInstalled(): boolean {
  if (findChromium()) return true;
  const note = 'Chromium is not installed; eval "$(.ci/install-browser)" provides it';
  if (process.env.CI) throw new Error(`${note}. In CI its tests may not be skipped`);
  console.warn(`${note}. The tests of the page are skipped`);
  return false;
}

/** Use with `describe.skipIf(!hasChromium)`. */
export const hasChromium = isInstalled();

const SIZES = { wide: { width: 1280, height: 800 }, narrow: { width: 360, height: 740 } };
const LOOKS = [
  { size: 'narrow', colorScheme: 'light', isChecked: false },
  { size: 'narrow', colorScheme: 'dark', isChecked: true },
  { size: 'wide', colorScheme: 'dark', isChecked: false },
  { size: 'wide', colorScheme: 'light', isChecked: true },
] as const;

/**
 * A tab with no cookies. Disposing of it fails the test if a script has thrown, the content policy has refused anything,
 * or the page has loaded anything from another origin.
 */
export async function openTab(browser: Browser, origin: string): Promise<Page> {
  const context = await browser.newContext({ baseURL: origin, viewport: SIZES.wide, locale: 'en' });
  context.setDefaultTimeout(Number(process.env.WINDLASS_TEST_BROWSER_TIMEOUT ?? 90_000));
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(String(error)));
  page.on(
    'console',
    (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()),
  );
  page.on('request', (request) => {
    const isOwn = (url: string) => url.startsWith(`${origin}/`);
    if (!request.isNavigationRequest() && isOwn(request.frame().url()) && !isOwn(request.url()))
      faults.push(request.url());
  });
  return Object.assign(page, {
    async [Symbol.asyncDispose]() {
      await context.close();
      expect(faults).toEqual([]);
    },
  });
}

/**
 * Holds a screen to axe's rules, and to the width of its window: on a phone in the dark, and on a desk in the light. With
 * WINDLASS_TEST_SCREENSHOTS, that folder gets a picture of it in each size and scheme.
 */
export async function checkScreen(page: Page, name: string): Promise<void> {
  const folder = process.env.WINDLASS_TEST_SCREENSHOTS;
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  for (const { size, colorScheme, isChecked } of LOOKS.filter((look) => folder ?? look.isChecked)) {
    await page.setViewportSize(SIZES[size]);
    await page.emulateMedia({ colorScheme });
    const look = `${name}-${size}-${colorScheme}`;
    if (folder) await page.screenshot({ path: join(folder, `${look}.png`), fullPage: true });
    if (!isChecked) continue;
    const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ resultTypes: ["violations"] })');
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect(found, look).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth'), look).toBe(SIZES[size].width);
  }
}

/** Presses Tab until the control with this text has the focus. */
export async function tabTo(page: Page, text: string): Promise<void> {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press('Tab');
    const focused = await page.evaluate<string>(
      '(document.activeElement.labels?.[0] ?? document.activeElement).innerText',
    );
    if (focused.trim() === text) return;
  }
  throw new Error(`the keyboard does not reach "${text}"`);
}
