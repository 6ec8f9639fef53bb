import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { pollUntil } from '../../../libs/shared/platform/time/repeat.ts';
import { runManager, type ServiceManager, STOP_TIMEOUT_SECONDS, type UnitPlan } from './service-manager.ts';

const LABEL = 'wakeful';
const UNLOAD_TIMEOUT_MS = (STOP_TIMEOUT_SECONDS + 10) * 1_000;

export function launchd(): ServiceManager {
  const launchctl = (...args: string[]): Promise<void> => runManager('launchctl', args);
  const domain = `gui/${userInfo().uid}`;
  const agent = `${domain}/${LABEL}`;
  const file = join(homedir(), 'Library/LaunchAgents', `${LABEL}.plist`);
  const isLoaded = (): Promise<boolean> =>
    launchctl('print', agent).then(
      () => true,
      () => false,
    );

  return {
    name: 'launchd',
    file,
    advice: 'launchd runs it only while you are logged in.',
    write: writeLaunchdAgent,
    readCommand: readLaunchdCommand,
    reach: () => launchctl('print', domain),
    enable: () => launchctl('enable', agent),
    disable: async (removeFile) => removeFile(),
    start: () => launchctl('bootstrap', domain, file),
    async stop() {
      if (!(await isLoaded())) return;

      // It can return, even with an error, while the agent is still stopping. Until then it cannot be loaded again.
      const failure: unknown = await launchctl('bootout', agent).catch((error: unknown) => error);
      if (!(await pollUntil(UNLOAD_TIMEOUT_MS, async () => !(await isLoaded()))) && failure) throw failure;
    },
  };
}

export function writeLaunchdAgent({ mark, command, env }: UnitPlan): string {
  const variables = Object.entries(env).map(([name, value]) => `    <key>${name}</key>${string(value)}`);

  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ${mark} -->
<plist version="1.0">
<dict>
  <key>Label</key>${string(LABEL)}
  <key>ProgramArguments</key>
  <array>
${command.map((word) => `    ${string(word)}`).join('\n')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
${variables.join('\n')}
  </dict>
  <key>WorkingDirectory</key>${string(homedir())}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>${STOP_TIMEOUT_SECONDS}</integer>
  <!-- Durable commands must outlive a restart. -->
  <key>AbandonProcessGroup</key><true/>
  <!-- Or launchd would throttle every command that it watches. -->
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`;
}

export function readLaunchdCommand(text: string): string[] {
  const array = /<key>ProgramArguments<\/key>\s*<array>(.*?)<\/array>/s.exec(text)?.[1] ?? '';
  return [...array.matchAll(/<string>([^<]*)<\/string>/g)].map(([, word = '']) =>
    word.replaceAll('&gt;', '>').replaceAll('&lt;', '<').replaceAll('&amp;', '&'),
  );
}

function string(text: string): string {
  return `<string>${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')}</string>`;
}
