// Fails if a page in an installed package links to a file that the package lacks, or to a heading that is not there.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';

const root = resolve(process.argv[2]);
const proseOf = (page) => readFileSync(page, 'utf8').replace(/^```.*?^```/gms, '');
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split('#');
  const target = path ? resolve(dirname(page), path) : page;
  if (relative(root, target).startsWith('..') || !existsSync(target)) return false;
  return !anchor || anchorsOf(target).includes(anchor);
}

// A starter is a monitor, whose patterns can look like links.
const isPage = (name) => name.endsWith('.md') && !/(^|\/)(node_modules|starters)\//.test(name);

const pages = readdirSync(root, { recursive: true }).filter(isPage);
for (const name of pages) {
  const page = join(root, name);
  const links = proseOf(page)
    .replace(/`[^`\n]*`/g, '')
    .matchAll(/\]\((?![a-z]+:)([^)\s]+)/g);

  for (const [, link] of links) {
    if (leadsSomewhere(page, link)) continue;
    console.error(`${name} links to ${link}, which is not in the package.`);
    process.exitCode = 1;
  }
}
