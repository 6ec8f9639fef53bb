import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { parseAge } from '../../libs/shared/platform/time/duration.ts';
import { VERSION } from '../../libs/shared/platform/version.ts';
import { HOST_IDS } from './install/hosts.ts';
import { addExamples } from './terminal/examples.ts';

const MAX_PORT = 65_535;
const CONFIG = ['--config <file>', 'the config file (default: config.json in the home folder)'] as const;

/** The commands and their flags. Each command's code is loaded only when it runs. */
export function createProgram(): Command {
  const program = new Command('wakeful')
    .description("Wakes an AI agent with a command's output, and watches over its tree of sub-agents.")
    .version(VERSION)
    .configureOutput({ outputError: (text, write) => write(`wakeful: ${oneLine(text.replace(/^error: /, ''))}\n`) });

  const command = (parent: Command, usage: string, description: string): Command =>
    parent.command(usage).description(description).option('--json', 'print JSON');

  command(program, 'up', 'run the service: every role, with its own Redis unless REDIS_URL is set')
    .option('--port <number>', 'the port to listen on; 0 picks a free one (default: 7438)', port)
    .option(...CONFIG)
    .option('--detach', 'run it in the background')
    .addOption(new Option('--background').hideHelp())
    .addOption(new Option('--transient').hideHelp())
    .addOption(new Option('--managed').hideHelp())
    .action(async (flags) => (await import('./commands/up.ts')).up(flags));

  command(program, 'down', 'stop the service, and with it every watch; asks first if durable watches run')
    .option('--force', 'end durable watches without asking')
    .action(async (flags) => (await import('./commands/down.ts')).down(flags));

  command(program, 'restart', 'stop the service and start it in the background; durable watches go on')
    .option('--port <number>', 'the port to listen on (default: the same)', port)
    .option('--config <file>', 'the config file (default: the same)')
    .action(async (flags) => (await import('./commands/restart.ts')).restart(flags));

  const service = program.command('service').description('keep the service up, under systemd or launchd');

  command(service, 'install', 'write a user unit or an agent, and hand the service over to it')
    .option('--port <number>', "the port to listen on (default: the running service's, or the config's)", port)
    .option('--config <file>', "the config file (default: the running service's, or config.json in the home folder)")
    .action(async (flags) => (await import('./commands/service.ts')).installService(flags));

  command(service, 'remove', 'stop it and remove it; durable watches go on').action(async (flags) =>
    (await import('./commands/service.ts')).removeService(flags),
  );

  command(program, 'run', 'run one role of a fleet; needs REDIS_URL and WAKEFUL_SECRET')
    .addArgument(new Argument('<role>').choices(['api', 'watcher', 'wake', 'tree-monitor']))
    .option('--port <number>', "the API's port, or one for a worker's /healthz, /readyz and /metrics", port)
    .option('--machine <name>', "a watcher's name (default: the host name)")
    .option(...CONFIG)
    .action(async (role, flags) => (await import('./commands/run.ts')).run(role, flags));

  command(program, 'status', 'show where the service is and the health of each part; fails unless ready').action(
    async (flags) => (await import('./commands/status.ts')).status(flags),
  );

  command(program, 'doctor', 'check this computer, the installed hosts and the monitors here; fails on a fault')
    .option('--config <file>', "the config file (default: the service's)")
    .action(async (flags) => (await import('./commands/doctor.ts')).doctor(flags));

  command(program, 'console', "open the operator's page in a browser, signed in; starts the service if none runs")
    .option('--no-open', 'only print the link')
    .action(async (flags) => (await import('./commands/console.ts')).openConsole(flags));

  command(program, 'token', 'print a token')
    .addArgument(new Argument('<role>').choices(['host', 'operator']))
    .action(async (role, flags) => (await import('./commands/token.ts')).token(role, flags));

  command(program, 'watch', 'run a command, print each wake as it comes, and exit with its code')
    .argument('<command>', 'a bash command, in quotes')
    .option('--description <text>', 'what operators see')
    .option('--timeout-ms <ms>', 'stop it after this long (default: 300000)', whole)
    .option('--persistent', 'keep it running as long as the service allows')
    .option('--durable', 'let it outlive this terminal, and a restart of the service')
    .option('--workdir <folder>', 'where to run it (default: here)')
    .addOption(new Option('--wake-on <when>', 'on new lines, or once at the end').choices(['batch', 'exit']))
    .addOption(new Option('--dedupe <what>', 'skip a batch equal to the one before').choices(['none', 'batch']))
    .option('--min-wake-interval-ms <ms>', 'the least time between wakes', whole)
    .option('--match <pattern>', 'keep only lines that match; may be repeated', collect)
    .option('--ignore <pattern>', 'skip lines that match; may be repeated', collect)
    .option('--until <pattern>', 'end at the first line that matches', single)
    .option('--before-lines <count>', 'with --match or --until, also keep this many lines before', whole)
    .option('--after-lines <count>', 'the same for the lines after', whole)
    .option('--max-wakes <count>', 'after this many wakes, wake only at the end', whole)
    .addOption(new Option('--stderr <use>', 'show its tail at the end, or its lines').choices(['tail', 'events']))
    .option('--idle-after-ms <ms>', 'say so when it prints nothing for this long', whole)
    .option('--while-pid <pid>', 'end when this process does', whole)
    .option('--pty', 'give it a terminal to print to, so that it does not buffer')
    .addOption(new Option('--stdin <use>', 'with "open", pass it what you type or pipe').choices(['none', 'open']))
    .option('--machine <name>', 'where to run it, in a fleet of several')
    .action(async (text, flags) => {
      process.exitCode = await (await import('./commands/watch.ts')).watch(text, flags);
    });

  const monitors = program.command('monitors').description('watches, by their id, and tree monitors, by their name');
  const load = () => import('./commands/monitors.ts');
  const inConversation = (usage: string, description: string): Command =>
    command(monitors, usage, description).option(
      '--conversation <name>',
      'in this conversation: its label, or the start of its id',
    );

  inConversation('list', 'list watches and tree monitors').action(async (flags) => (await load()).listMonitors(flags));

  inConversation('get <id-or-name>', 'show the state and counters of one').action(async (id, flags) =>
    (await load()).getMonitor(id, flags),
  );

  command(monitors, 'output <id>', 'print what a watch has printed')
    .option('--match <pattern>', 'only the lines that match this RE2 pattern')
    .option('--tail <lines>', 'only the last so many')
    .action(async (id, flags) => (await import('./commands/output.ts')).printOutput(id, flags));

  inConversation('cancel <id-or-name>', 'stop a watch, or tear down a tree monitor')
    .option('--quiet', "do not wake a watch's conversation")
    .action(async (id, flags) => (await load()).cancelMonitor(id, flags));

  for (const verb of ['pause', 'resume'] as const) {
    inConversation(`${verb} <name>`, `${verb} a tree monitor`).action(async (name, flags) =>
      (await load()).controlMonitor(verb, name, flags),
    );
  }

  command(monitors, 'add', 'copy a starter monitor into .claude/monitors')
    .argument('<starter>', 'such as danger-guard, loop-guard or cost-budget. A wrong name lists them all')
    .option('--user', 'into ~/.claude/monitors, for every workspace')
    .action(async (name, flags) => (await import('./commands/add-starter.ts')).addStarter(name, flags));

  command(program, 'history', 'show what happened, by project, and first what needs you; needs no service')
    .argument('[conversation]', 'only this one: its label, or the start of its id')
    .option('--since <age>', 'this far back, such as 12h or 7d (default: 24h, or all for one conversation)', age)
    .addOption(new Option('--delete', "delete that conversation's summary, or with none named all").conflicts('since'))
    .action(async (name, flags) => (await import('./commands/history.ts')).history(name, flags));

  command(program, 'release', 'lift a hold, so that the agent goes on')
    .argument(
      '[conversation]',
      "its label, or the start of its id or of the host's session id (default: the only held one)",
    )
    .action(async (name, flags) => (await import('./commands/release.ts')).release(name, flags));

  command(program, 'outcome', 'say whether a run was stopped: exits 3 if it is held, and 4 if it was terminated')
    .argument(
      '[conversation]',
      "its label, or the start of its id or of the host's session id (default: the latest in this folder)",
    )
    .action(async (name, flags) => {
      process.exitCode = await (await import('./commands/outcome.ts')).showOutcome(name, flags);
    });

  command(program, 'notify', 'try each place where a person is told; needs no service')
    .requiredOption('--test', 'send a message to each place in the config')
    .option(...CONFIG)
    .action(async (flags) => (await import('./commands/notify.ts')).testPlaces(flags));

  command(program, 'check [file...]', 'validate these monitor files, or all that apply here, and warn of blind guards')
    .option(...CONFIG)
    .action(async (files, flags) => {
      process.exitCode = await (await import('./commands/check.ts')).checkFiles(files, flags);
    });

  command(program, 'replay', 'show what tree monitors would have done in recorded runs; needs no service')
    .argument(
      '<run...>',
      'tree events as JSON Lines, a session of Claude Code, Codex or pi, a folder of them, or opencode.db',
    )
    .requiredOption('--monitor <file-or-starter>', 'the monitor to try; may be repeated', collect)
    .option('--model <provider/model>', "in place of the monitor's own")
    .option('--workspace <folder>', "where the run took place (default: the transcript's own folder)")
    .option(...CONFIG)
    .action(async (runs, flags) => (await import('./commands/replay.ts')).replayRuns(runs, flags));

  command(program, 'audit', "show what your agents' sessions cost, and what guards would have caught")
    .option('--since <age>', 'only this far back, such as 12h or 7d (default: all that are kept)', age)
    .option(...CONFIG)
    .action(async (flags) => (await import('./commands/audit.ts')).audit(flags));

  command(program, 'install', 'connect an agent host: give it watches and tree monitors')
    .addArgument(new Argument('<host>').choices(HOST_IDS))
    .option('--project', 'for this folder alone (default: for the user)')
    .option('--remove', 'take it out again')
    .action(async (host, flags) => (await import('./commands/install.ts')).install(host, flags));

  program
    .command('mcp')
    .description('serve watches over stdio, to any MCP client')
    .option('--session <name>', 'resume the session of this name, with its durable watches')
    .action(async (flags) => (await import('./commands/mcp.ts')).mcp(flags));

  program
    .command('locate', { hidden: true })
    .option('--start')
    .option('--lasting')
    .action(async (flags) => (await import('./commands/locate.ts')).locate(flags));

  // An installed adapter asks this of the `wakeful` on PATH, which may be a package manager's shim.
  program.command('where', { hidden: true }).action(async () => {
    process.stdout.write(`${(await import('./install/runtime.ts')).THIS_RUNTIME.main}\n`);
  });

  // Installed plugins name these.
  const plugin = program.command('claude-code', { hidden: true });
  plugin.command('serve').action(async () => (await import('./commands/claude-code.ts')).serve());
  plugin.command('wait').action(async () => {
    process.exitCode = await (await import('../../libs/hosts/claude-code/wait-for-mail.ts')).waitForMail();
  });

  program
    .command('codex', { hidden: true })
    .command('serve')
    .action(async () => (await import('./commands/codex.ts')).serve());

  addExamples(program);
  return program;
}

export function oneLine(text: string): string {
  return text.trim().replace(/\s*\n\s*/g, ' ');
}

function whole(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

/** In milliseconds. */
function age(text: string): number {
  const ms = parseAge(text);
  if (ms === undefined) throw new InvalidArgumentError('Give a number and a unit, such as 30m, 12h, 7d or 2w.');
  return ms;
}

function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

function single(text: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Give it once, and join patterns with |.');
  return text;
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > MAX_PORT) throw new InvalidArgumentError(`Give 0 to ${MAX_PORT}.`);
  return Number(text);
}
