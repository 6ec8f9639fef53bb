import { readdirSync, readFileSync } from 'node:fs';
import { stripTypeScriptTypes } from 'node:module';
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';

const FOLDER = new URL('../../page/', import.meta.url);
const LIBRARIES = ['dompurify', 'marked'];
const SCRIPT = 'text/javascript; charset=utf-8';

/** The page's files, which hold nothing of the user's. Its scripts lose their types here, so nothing is built. */
export function page(): Hono {
  const app = new Hono().use(
    secureHeaders({
      contentSecurityPolicy: {
        defaultSrc: ["'self'"],
        imgSrc: ["'self'", 'blob:', 'data:'],
        frameAncestors: ["'none'"],
      },
    }),
  );

  const serve = (path: string, file: string, type: string): void => {
    const text = readFileSync(new URL(file, FOLDER), 'utf8');
    const body = file.endsWith('.ts') ? stripTypeScriptTypes(text).replace(/ from '(\w+)'/g, " from '/$1.js'") : text;
    app.get(path, (c) => c.body(body, 200, { 'content-type': type, 'cache-control': 'no-cache' }));
  };

  serve('/', 'index.html', 'text/html; charset=utf-8');
  serve('/style.css', 'style.css', 'text/css; charset=utf-8');
  serve('/worker.ts', 'worker/worker.ts', SCRIPT);
  for (const file of readdirSync(FOLDER)) if (file.endsWith('.ts')) serve(`/${file}`, file, SCRIPT);
  for (const name of LIBRARIES) serve(`/${name}.js`, import.meta.resolve(name), SCRIPT);
  return app;
}
