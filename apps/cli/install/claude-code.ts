import { resolve } from 'node:path';
import { configFolder } from '../../../libs/hosts/claude-code/folders.ts';
import { pluginFiles } from '../../../libs/hosts/claude-code/plugin.ts';
import { VERSION } from '../../../libs/shared/platform/version.ts';
import type { Host } from './host.ts';
import { launcherCommand } from './launcher.ts';

export const claudeCode: Host = {
  name: 'Claude Code',
  folder: (forProject) => resolve(forProject ? '.claude' : configFolder(), 'skills/wakeful'),
  files: () => pluginFiles(launcherCommand(`\${CLAUDE_PLUGIN_ROOT}`), VERSION),
  check: async (target) => (await import('../doctor/check-claude-code.ts')).checkClaudeCode(target),
};
