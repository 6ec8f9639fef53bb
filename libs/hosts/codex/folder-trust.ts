import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getStaticTOMLValue, parseTOML } from 'toml-eslint-parser';
import { z } from 'zod';
import { codexHome } from './launch.ts';

const configSchema = z.object({ projects: z.record(z.string(), z.object({ trust_level: z.string().optional() })) });

/** Whether the user has told Codex not to trust this folder, or the nearest above it that Codex has asked about. */
export function isDistrusted(folder: string): boolean {
  const [, nearest] =
    Object.entries(projects())
      .filter(([path]) => `${folder}/`.startsWith(join(path, '/')))
      .sort(([left], [right]) => right.length - left.length)[0] ?? [];
  return nearest?.trust_level === 'untrusted';
}

function projects(): z.output<typeof configSchema>['projects'] {
  try {
    const text = new TextDecoder().decode(readFileSync(join(codexHome(), 'config.toml')));
    return configSchema.parse(getStaticTOMLValue(parseTOML(text))).projects;
  } catch {
    // There is no config, or it names no project. Codex does not start with one that is broken.
    return {};
  }
}
