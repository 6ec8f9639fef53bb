import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';

const FOLDER = join(createRequire(import.meta.url).resolve('wakeful/package.json'), '../starters');

export function starterNames(): string[] {
  return readdirSync(FOLDER).map((file) => basename(file, '.md'));
}

export function starterPath(name: string): string | undefined {
  return starterNames().includes(name) ? join(FOLDER, `${name}.md`) : undefined;
}
