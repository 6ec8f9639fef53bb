import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import type { Hono, MiddlewareHandler } from 'hono';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import { redeemLink } from './links.ts';
import { beginSession } from './session.ts';

export const SIGN_IN_PATH = '/console/sign-in';

const SHARED = [
  'contract/describe-summary',
  'notifications/what-to-type',
  'platform/text/dollars',
  'platform/text/shell-word',
  'platform/time/duration',
].map((name) => `libs/shared/${name}.js`);
const APPS = fileURLToPath(new URL('../..', import.meta.url));

// Nothing from outside, and with Trusted Types no string can become markup, even by a mistake in the page.
const POLICY =
  "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const guarded: MiddlewareHandler = (c, next) => {
  c.header('content-security-policy', POLICY);
  c.header('x-content-type-options', 'nosniff');
  c.header('referrer-policy', 'no-referrer');
  return next();
};

/** The console's files, which hold no data and need no token, and the link that signs a browser in. */
export function serveConsole(app: Pick<Hono, 'get'>, { store, keyring }: Backend): void {
  app.get(SIGN_IN_PATH, guarded, async (c) => {
    // Whatever previews a link must not use it up.
    const isGood = c.req.method === 'GET' && (await redeemLink(store, keyring.fingerprint(c.req.query('code') ?? '')));
    if (isGood) beginSession(c, keyring);
    return c.redirect(isGood ? '/' : '/#/?link=spent', 303);
  });

  app.get('/', guarded, serveStatic({ root: APPS, path: 'console/index.html' }));
  app.get('/console/:file{[a-z/-]+\\.(?:js|css|svg)}', guarded, serveStatic({ root: APPS }));
  // The modules that the page shares with the command line.
  for (const file of SHARED) app.get(`/${file}`, guarded, serveStatic({ root: APPS, path: `../${file}` }));
}
