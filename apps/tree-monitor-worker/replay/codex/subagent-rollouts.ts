import { basename, dirname, resolve } from 'node:path';
import { type Header, headerOf } from '../../../../libs/hosts/codex/rollout.ts';
import { memoize } from '../../../../libs/shared/platform/memoize.ts';
import { jsonLinesUnder } from '../folders.ts';
import { readJsonLines } from '../json-lines.ts';
import { smallChunksOf } from '../lines.ts';
import { Warnings } from '../warnings.ts';

const ROLLOUT = /^rollout-.*\.jsonl$/;
// Each thread is filed under the day on which it began.
const DAY_FOLDER = /\/\d{4}\/\d\d\/\d\d$/;

export interface Rollout {
  path: string;
  header: Header;
}

/** By the id of their root thread. A folder is read once, however many sessions it has. */
const subagentsUnder = memoize((folder): Map<string, Rollout[]> => {
  const bySession = new Map<string, Rollout[]>();
  for (const path of jsonLinesUnder(folder, new Warnings())) {
    const header = subagentHeaderOf(path);
    if (!header) continue;

    const rootId = rootOf(header);
    if (!bySession.get(rootId)?.push({ path, header })) bySession.set(rootId, [{ path, header }]);
  }
  return bySession;
});

/** The rollouts of a session's sub-agents, at any depth. */
export function subagentRollouts(path: string, { id }: Header): Rollout[] {
  return subagentsUnder(dirname(resolve(path)).replace(DAY_FOLDER, '')).get(id) ?? [];
}

/** Whether a file is part of some session of Codex, and so no run of its own. */
export function isSubagentRollout(path: string): boolean {
  return subagentHeaderOf(path) !== undefined;
}

function rootOf({ id, session_id: rootId }: Header): string {
  return rootId ?? id;
}

/** Its faults are reported when the file is replayed. */
function subagentHeaderOf(path: string): Header | undefined {
  if (!ROLLOUT.test(basename(path))) return undefined;

  const [first] = readJsonLines(path, smallChunksOf, { warnings: new Warnings() });
  const header = headerOf(first?.value);
  return header && rootOf(header) !== header.id ? header : undefined;
}
