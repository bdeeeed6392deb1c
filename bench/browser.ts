import type { Browser } from 'playwright-core';
import { locate } from '../embedded/tools/locate.js';

/** The one that `.ci/install-browser` has unpacked, or else the machine's. */
export function findChromium(): string | undefined {
  return process.env.WINDLASS_TEST_CHROMIUM || locate('chromium', process.env)?.path;
}

/** A headless browser that can reach nothing but loopback. */
export async function launchChromium(): Promise<Browser> {
  const executablePath = findChromium();
  if (!executablePath)
    throw new Error('Chromium is not installed; eval "$(.ci/install-browser)" provides it');
  const { chromium } = await import('playwright-core');
  const args = ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  return chromium.launch({ executablePath, args });
}
