// Why a valid monitor might guard nothing, as far as can be known without a conversation.

import { TOOL_PREFIX } from '../../../libs/hosts/claude-code/plugin.ts';
import type { Config } from '../../../libs/shared/config/config-schema.ts';
import type { Problem } from '../../../libs/shared/contract/fields.ts';
import { wrongCase } from '../../../libs/shared/monitors/blind-spots.ts';
import type { Definition } from '../../../libs/shared/monitors/definition.ts';
import { LookFailure } from '../../tree-monitor-worker/look/look-failure.ts';
import { chooseModel } from '../../tree-monitor-worker/models/model.ts';

const OWN_TOOLS = ['Monitor', 'MonitorStop', 'MonitorList', 'MonitorRead', 'MonitorUpdate', 'MonitorInput'];

const HOST_TOOLS = {
  'Claude Code': [
    ...['Bash', 'PowerShell', 'Read', 'Write', 'Edit', 'MultiEdit', 'NotebookEdit', 'Glob', 'Grep', 'WebFetch'],
    ...['WebSearch', 'Agent', 'Task', 'TaskStop', 'TodoWrite', 'Skill', 'Workflow', 'AskUserQuestion'],
    ...OWN_TOOLS.map((name) => TOOL_PREFIX + name),
  ],
  Codex: ['Bash', 'apply_patch'],
  pi: ['bash', 'powershell', 'read', 'write', 'edit', 'grep', 'find', 'ls', ...OWN_TOOLS],
  opencode: [
    ...['bash', 'read', 'write', 'edit', 'apply_patch', 'glob', 'grep', 'webfetch', 'websearch', 'task', 'todowrite'],
    ...['skill', 'question', ...OWN_TOOLS],
  ],
};

export function warningsAbout(definition: Definition, config: Config): Problem[] {
  if (!definition.enabled) return [];

  const when = definition.when ?? [];
  const caseProblems = Object.entries(HOST_TOOLS).flatMap(([host, tools]) => {
    const problem = wrongCase(when, tools);
    return problem ? { ...problem, message: `It is blind in ${host}. ${problem.message}` } : [];
  });
  return [...modelProblems(definition, config), ...caseProblems];
}

function modelProblems({ then, qualifier, model }: Definition, config: Config): Problem[] {
  if (then && !qualifier) return [];

  const name = model ?? config.monitor.default_model;
  try {
    chooseModel(config, name);
    return [];
  } catch (error) {
    if (!(error instanceof LookFailure)) throw error;

    const effect = then ? 'Its qualifier cannot be asked' : 'It is blind';
    const scope = name ? 'in this environment' : "unless the conversation's own model has a key";
    return [{ code: error.code, message: `${effect} ${scope}. ${error.message}` }];
  }
}
