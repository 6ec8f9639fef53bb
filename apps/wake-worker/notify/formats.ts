// How a text is handed to Slack and to a desktop, so that it stays text.

import { isLoopback } from '../../../libs/shared/platform/net/addresses.ts';

const TITLE = 'Wakeful';

export interface DesktopProgram {
  name: string;
  /** What to say where it is missing. */
  remedy: string;
  /** The variables by which it finds the user's desktop. */
  variables: string[];
  args(text: string, isUrgent: boolean): string[];
}

const NOTIFY_SEND: DesktopProgram = {
  name: 'notify-send',
  remedy: 'install libnotify (libnotify-bin on Debian and Ubuntu), or use another place',
  variables: ['DBUS_SESSION_BUS_ADDRESS', 'XDG_RUNTIME_DIR'],
  args: (text, isUrgent) => [
    `--app-name=${TITLE}`,
    // A critical one stays on the screen until morning.
    `--urgency=${isUrgent ? 'critical' : 'normal'}`,
    '--',
    TITLE,
    // It reads backslash escapes, by which "\074" would become "<".
    escapeMarkup(text).replaceAll('\\', '\\\\'),
  ],
};

const OSASCRIPT: DesktopProgram = {
  name: 'osascript',
  remedy: 'add /usr/bin to PATH',
  variables: [],
  // The text is an argument of the script, and no part of it. The manual does not say whether "--" is passed on too,
  // so the script counts from the end.
  args: (text) => [
    ...['on run argv', 'display notification (item -1 of argv) with title (item -2 of argv)', 'end run'].flatMap(
      (line) => ['-e', line],
    ),
    '--',
    TITLE,
    text,
  ],
};

export function desktopProgram(platform: NodeJS.Platform = process.platform): DesktopProgram {
  return platform === 'darwin' ? OSASCRIPT : NOTIFY_SEND;
}

/** Slack makes a mention or a named link only of what is in angle brackets, unless it is asked to look for more. */
export function slackBody(text: string): object {
  return {
    text: escapeMarkup(text),
    mrkdwn: false,
    parse: 'none',
    link_names: false,
    unfurl_links: false,
    unfurl_media: false,
  };
}

export function slackUrlProblem(variable: string, value: string): string | undefined {
  if (!value) return `${variable} is not set`;

  const url = URL.parse(value);
  const isSafe = url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url.hostname));
  return isSafe ? undefined : `${variable} does not hold an https URL`;
}

function escapeMarkup(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
