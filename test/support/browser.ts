import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

/** The Chromium on PATH. Gives what opens a page in a fresh profile, which must cause no error and reach nowhere else. */
export function browserForThisFile() {
  const running = {};
  beforeAll(async () => {
    const executablePath = execFileSync('sh', ['-c', 'command -v chromium || command -v chromium-browser'], {
      encoding: 'utf8',
    });
    running.browser = await chromium.launch({ executablePath: executablePath.trim(), args: ['--disable-quic'] });
  });
  afterAll(() => running.browser.close());

  return async (url, options) => {
    const context = await running.browser.newContext({ viewport: { width: 1_240, height: 800 }, ...options });
    const page = await context.newPage();
    const faults = [];
    page.on('pageerror', ({ message }) => faults.push(message));
    page.on(
      'response',
      (response) => new URL(response.url()).origin === new URL(url).origin || faults.push(response.url()),
    );

    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
