import type { Command } from 'commander';

/** By a command's words after `wakeful`: what to type, and what that does. */
const EXAMPLES: Record<string, [line: string, does: string][]> = {
  '': [
    ['audit', 'see what your past sessions cost, and where they went wrong'],
    ['install claude-code', 'give an agent watches and tree monitors'],
    ["watch 'sleep 2; echo done'", 'try a watch yourself'],
    ['doctor', 'find out whether a run will work tonight'],
    ['history', 'see what happened, and what needs you'],
    ['console', 'see what your agents are waiting on'],
  ],
  up: [['up --detach', 'run it in the background, until `wakeful down`']],
  down: [['down --force', 'end durable watches too, without asking']],
  restart: [['restart', 'after an upgrade, or an edit to the config that needs it']],
  service: [['service install', 'start it at each login, and again if it fails']],
  'service install': [['service install --port 7500', 'run it again after you move or upgrade Node']],
  'service remove': [['service remove', 'from then on, agent hosts start a service when they need one']],
  run: [['run watcher --machine build-box', "run this computer's commands for a fleet"]],
  status: [['status --json', 'the same, for a script']],
  doctor: [['doctor', "in your project's folder, before you leave an agent alone"]],
  history: [
    ['history --since 12h', 'in the morning'],
    ['history --delete', 'forget all of it'],
  ],
  console: [['console --no-open', 'print a link, for a browser elsewhere']],
  token: [['token operator', "for Prometheus, or the API's operator routes"]],
  watch: [
    ["watch 'tail -n 0 -F app.log' --match ERROR --persistent", 'errors alone'],
    ["watch 'npm test' --wake-on exit", 'one wake, at the end'],
    ["watch './migrate.sh' --durable", 'it goes on if the terminal closes'],
    ["watch 'while sleep 5; do ./state; done' --until 'done|failed'", 'poll until then'],
  ],
  monitors: [
    ['monitors list', 'every watch and tree monitor'],
    ['monitors add loop-guard', 'interrupt agents that loop in this folder'],
  ],
  'monitors list': [['monitors list --conversation chat-1', "one conversation's"]],
  'monitors get': [['monitors get loop-guard', 'its state, its cost and its last action']],
  'monitors cancel': [['monitors cancel mon_5d1c… --quiet', 'stop a watch, and do not wake its agent']],
  'monitors pause': [['monitors pause loop-guard --conversation chat-1', 'pause it there alone']],
  'monitors resume': [['monitors resume loop-guard --conversation chat-1', 'let it look again']],
  'monitors add': [['monitors add token-budget --user', 'for every workspace of yours']],
  release: [['release', 'let the only held agent go on']],
  outcome: [['outcome || echo stopped', 'after a headless run in this folder']],
  notify: [['notify --test', 'before you leave an agent alone']],
  check: [['check', 'name each fault in the monitors here by its line']],
  replay: [
    ['replay session.jsonl --monitor loop-guard', 'where it would have interrupted'],
    [
      'replay ~/.claude/projects --monitor loop-guard --monitor my-guard.md',
      'two monitors, over every run in a folder',
    ],
  ],
  audit: [['audit --since 7d', 'the last week; it changes no file, and sends nothing']],
  install: [['install pi --project', 'for this folder alone']],
};

export function addExamples(command: Command, words = ''): void {
  const examples = EXAMPLES[words]?.map(([line, does]) => `  # ${does}\n  wakeful ${line}`);
  if (examples) command.addHelpText('after', `\nExamples:\n${examples.join('\n\n')}`);

  for (const child of command.commands) addExamples(child, `${words} ${child.name()}`.trim());
}
