import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { VERSION } from '../../libs/shared/version.ts';

const MAX_PORT = 65_535;

/** The commands and their flags. Each command's code is loaded only when it runs. */
export function createProgram(): Command {
  const program = new Command('wakeful')
    .description('Lets an AI agent start a command, end its turn, and be woken by the output.')
    .version(VERSION)
    .configureOutput({ outputError: (text, write) => write(`wakeful: ${oneLine(text.replace(/^error: /, ''))}\n`) });

  const command = (parent: Command, usage: string, description: string): Command =>
    parent.command(usage).description(description).option('--json', 'print JSON');

  command(program, 'up', 'run the service: every role, with its own Redis unless REDIS_URL is set')
    .option('--port <number>', 'the port to listen on; 0 picks a free one (default: 7438)', port)
    .option('--config <file>', 'the config file (default: config.json in the home folder)')
    .option('--detach', 'run it in the background')
    .addOption(new Option('--background').hideHelp())
    .addOption(new Option('--transient').hideHelp())
    .action(async (flags) => (await import('./commands/up.ts')).up(flags));

  command(program, 'down', 'stop the service, and with it every watch').action(async (flags) =>
    (await import('./commands/down.ts')).down(flags),
  );

  command(program, 'run', 'run one role of a fleet; needs REDIS_URL and WAKEFUL_SECRET')
    .addArgument(new Argument('<role>').choices(['api', 'watcher', 'wake']))
    .option('--port <number>', "the API's port, or one for a worker's /healthz and /readyz", port)
    .option('--machine <name>', "a watcher's name (default: the host name)")
    .option('--config <file>', 'the config file (default: config.json in the home folder)')
    .action(async (role, flags) => (await import('./commands/run.ts')).run(role, flags));

  command(program, 'status', 'show where the service is and the health of each part; fails unless ready').action(
    async (flags) => (await import('./commands/status.ts')).status(flags),
  );

  command(program, 'token', 'print a token')
    .addArgument(new Argument('<role>').choices(['host', 'operator']))
    .action(async (role, flags) => (await import('./commands/token.ts')).token(role, flags));

  command(program, 'watch', 'run a command, print each wake as it comes, and exit with its code')
    .argument('<command>', 'a bash command, in quotes')
    .option('--description <text>', 'what operators see')
    .option('--timeout-ms <ms>', 'stop it after this long (default: 300000)', whole)
    .option('--persistent', 'keep it running as long as the service allows')
    .option('--workdir <folder>', 'where to run it (default: here)')
    .addOption(new Option('--wake-on <when>', 'on new lines, or once at the end').choices(['batch', 'exit']))
    .addOption(new Option('--dedupe <what>', 'skip a batch equal to the one before').choices(['none', 'batch']))
    .option('--min-wake-interval-ms <ms>', 'the least time between wakes', whole)
    .option('--machine <name>', 'where to run it, in a fleet of several')
    .action(async (text, flags) => {
      process.exitCode = await (await import('./commands/watch.ts')).watch(text, flags);
    });

  const monitors = program.command('monitors').description('list, read and cancel watches');
  const load = () => import('./commands/monitors.ts');

  command(monitors, 'list', 'list watches, newest first')
    .option('--conversation <id>', "only this conversation's")
    .action(async (flags) => (await load()).listMonitors(flags));

  command(monitors, 'get <id>', 'show the state and counters of a watch').action(async (id, flags) =>
    (await load()).getMonitor(id, flags),
  );

  command(monitors, 'cancel <id>', 'stop a watch')
    .option('--quiet', 'do not wake its conversation')
    .action(async (id, flags) => (await load()).cancelMonitor(id, flags));

  return program;
}

export function oneLine(text: string): string {
  return text.trim().replace(/\s*\n\s*/g, ' ');
}

function whole(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > MAX_PORT) throw new InvalidArgumentError(`Give 0 to ${MAX_PORT}.`);
  return Number(text);
}
