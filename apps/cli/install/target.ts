import type { Host, Target } from './host.ts';

export function targetOf(id: string, host: Host, forProject: boolean): Target {
  const installCommand = `wakeful install ${id}${forProject ? ' --project' : ''}`;
  return { folder: host.folder(forProject), forProject, installCommand };
}
