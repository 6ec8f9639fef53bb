import { chmodSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { MAIN, NODE } from './place.ts';

export function blocksOf(page, language) {
  const blocks = readFileSync(page, 'utf8').matchAll(/^```(\w*)\n(.*?)^```$/gms);
  return [...blocks].flatMap(([, named, text]) => (named === language ? text : []));
}

/** A shell in which `wakeful` and these other commands are the real ones. It stops at a failure, and gives what was printed. */
export function shellIn(place, { commands, env } = {}) {
  const paths = Object.entries({ wakeful: `${NODE} ${MAIN}`, ...commands }).map(([name, words]) =>
    place.write(`../bin/${name}`, `#!/bin/sh\nexec ${words} "$@" < /dev/null\n`),
  );
  for (const path of paths) chmodSync(path, 0o755);
  place.defer(() => place.run(['down', '--force']));

  return async (script) => {
    const all = { ...env, PATH: `${dirname(paths[0])}:${place.env.PATH}` };
    const { code, stdout, stderr } = await place.launch(['bash', '-e', '-c', script], all).exited;
    expect(code, `${script}\n${stdout}\n${stderr}`).toBe(0);
    return stdout;
  };
}
