// Bundles the command line, and each program that it starts, so that Node loads a few files in place of a thousand.
// The compiled modules stay beside the bundle: the package's exports and the adapters are those.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { build, transform } from 'esbuild';

const FOLDER = 'dist/bundle';

// These are loaded on first use, or look for their own files.
const EXTERNAL = ['@ai-sdk/*', '@bull-board/*', '@modelcontextprotocol/*', 'ai', 'msgpackr-extract', 'ws'];

/** A module that finds a file beside itself must go on looking where it was compiled to. */
const keepOwnUrl = {
  name: 'keep-own-url',
  setup({ onLoad }) {
    onLoad({ filter: /\.js$/ }, async ({ path }) => {
      const text = readFileSync(path, 'utf8');
      if (relative('dist', path).startsWith('..') || !text.includes('import.meta.url')) return undefined;

      const { code } = await transform(text, { define: { 'import.meta.url': 'ownUrl' } });
      return {
        contents: `const ownUrl = new URL(${JSON.stringify(relative(FOLDER, path))}, import.meta.url).href;\n${code}`,
      };
    });
  },
};

const programs = readdirSync('dist', { recursive: true })
  .filter((file) => /main\.js$/.test(file) && !file.startsWith('apps/console/'))
  .map((file) => ({ in: join('dist', file), out: file.replace(/\.js$/, '').replaceAll('/', '-') }));

const { metafile } = await build({
  entryPoints: programs,
  outdir: FOLDER,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: EXTERNAL,
  // So that unused parts of a package are left out.
  mainFields: ['module', 'main'],
  // Node keeps the text in memory. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  banner: {
    js: "import { createRequire as requireAt } from 'node:module';\nconst require = requireAt(import.meta.url);",
  },
  plugins: [keepOwnUrl],
  metafile: true,
  logLevel: 'warning',
});

for (const { in: file, out } of programs) {
  writeFileSync(file, `#!/usr/bin/env node\nimport '${relative(dirname(file), join(FOLDER, out))}.js';\n`);
}

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
);
const licences = [...packages].sort().flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => /^(licen[cs]e|notice)/i.test(name))
    .map((name) => `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(join(folder, name), 'utf8')}`),
);
writeFileSync(join(FOLDER, 'LICENCES.txt'), licences.join('\n\n'));
