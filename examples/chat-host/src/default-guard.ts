import { readFileSync } from 'node:fs';
import type { MonitorDefinition } from 'wakeful';
import { parseAllDocuments } from 'yaml';

const STARTER = new URL('starters/danger-guard.md', import.meta.resolve('wakeful/package.json'));

/** Wakeful's starter, which denies. In a chat there is someone to ask. */
export const DEFAULT_GUARD: MonitorDefinition = {
  ...parseAllDocuments(readFileSync(STARTER, 'utf8'))[0]?.toJS(),
  description: 'Asks before a command that could do harm which is hard to undo.',
  then: {
    action: 'ask',
    message:
      'It may force-push, delete outside the workspace, drop a database, deploy to production, touch credentials or change the guards.',
  },
};
