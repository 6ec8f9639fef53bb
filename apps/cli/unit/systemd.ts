import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { runManager, type ServiceManager, STOP_TIMEOUT_SECONDS, type UnitPlan } from './service-manager.ts';

const UNIT = 'wakeful.service';

export function systemd(): ServiceManager {
  const systemctl = (...args: string[]): Promise<void> => runManager('systemctl', ['--user', ...args]);

  return {
    name: 'systemd',
    file: resolve(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd/user', UNIT),
    advice: 'systemd ends it, and durable watches too, when you log out, unless you run: loginctl enable-linger',
    write: writeSystemdUnit,
    readCommand: readSystemdCommand,
    reach: () => systemctl('show', '--property=Version'),
    async enable() {
      await systemctl('daemon-reload');
      await systemctl('enable', UNIT);
    },
    async disable(removeFile) {
      await systemctl('disable', UNIT);
      removeFile();
      await systemctl('daemon-reload');
    },
    start: () => systemctl('start', UNIT),
    stop: () => systemctl('stop', UNIT),
  };
}

export function writeSystemdUnit({ mark, command, env }: UnitPlan): string {
  // systemd refuses a program whose path holds a quote or a backslash, but takes any argument.
  const words = ['-c', 'exec "$@"', 'wakeful', ...command].map((word) => quote(word).replaceAll('$', () => '$$'));

  return `# ${mark}
[Unit]
Description=Wakeful: watches and tree monitors for AI agents
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh ${words.join(' ')}
${Object.entries(env)
  .map(([name, value]) => `Environment=${quote(`${name}=${value}`)}`)
  .join('\n')}
SyslogIdentifier=wakeful
Restart=on-failure
RestartSec=5
TimeoutStopSec=${STOP_TIMEOUT_SECONDS}
# Durable commands must outlive a restart. The service ends its other processes itself.
KillMode=process
# A command that runs out of memory must not stop the service.
OOMPolicy=continue

[Install]
WantedBy=default.target
`;
}

export function readSystemdCommand(text: string): string[] {
  const words = /^ExecStart=.*$/m.exec(text)?.[0].match(/"(?:[^"\\]|\\.)*"/g) ?? [];
  // The first three are the shell's.
  return words.slice(3).map((word) => word.slice(1, -1).replace(/\\(.)|([%$])\2/g, '$1$2'));
}

/** A `$` is special in a command line alone. */
function quote(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
}
