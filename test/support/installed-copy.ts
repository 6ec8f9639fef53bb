import {
  constants,
  copyFileSync,
  cpSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect } from 'vitest';
import { MAIN, NODE } from './place.ts';

/** A Node and a Wakeful of the test's own, under one prefix as nvm has them, which it may move, change or delete. */
export class InstalledCopy {
  constructor(place, name = "node's $prefix") {
    this.place = place;
    this.prefix = join(place.folder, name);
    this.node = join(this.prefix, 'bin/node');
    this.root = join(this.prefix, 'lib/wakeful');
    this.main = join(this.root, 'dist/apps/cli/main.js');

    mkdirSync(dirname(this.node), { recursive: true });
    copyFileSync(realpathSync(NODE), this.node, constants.COPYFILE_FICLONE);
    for (const path of ['dist', 'package.json']) cpSync(path, join(this.root, path), { recursive: true });
    symlinkSync(resolve('node_modules'), join(this.root, 'node_modules'));
  }

  async run(...args) {
    const { code, stdout, stderr } = await this.place.launch([this.node, this.main, ...args]).exited;
    expect(code, stderr).toBe(0);
    return stdout;
  }
}

/** A folder for PATH, with the checkout's own `node` and `wakeful`, or with those that are named. */
export function binWith(folder, programs = ['node', 'wakeful']) {
  mkdirSync(folder, { recursive: true });
  for (const name of programs) symlinkSync({ node: NODE, wakeful: MAIN }[name], join(folder, name));
  return folder;
}

/** Turns an adapter's folder into what the first releases wrote: paths in the host's own files, and no launcher. */
export function asFirstReleased(host, folder, { node, main } = { node: realpathSync(NODE), main: MAIN }) {
  for (const name of ['wakeful.sh', 'load.mjs', 'installed.json']) rmSync(join(folder, name), { force: true });
  if (host === 'pi') {
    const entry = JSON.stringify(resolve(main, '../../../libs/hosts/pi/index.js'));
    const text = `import { extend } from ${entry};\n\nexport default (pi) => extend(pi, ${JSON.stringify({ node })});\n`;
    return writeFileSync(join(folder, 'index.js'), text);
  }

  for (const file of ['.mcp.json', 'hooks/hooks.json'].map((name) => join(folder, name))) {
    const old = JSON.parse(readFileSync(file, 'utf8'), (key, value) => {
      if (key === 'SessionStart' || key === 'env') return undefined;
      return value.args?.at(-2) === 'claude-code'
        ? { ...value, command: node, args: [main, ...value.args.slice(-2)] }
        : value;
    });
    writeFileSync(file, JSON.stringify(old, null, 2));
  }
}
