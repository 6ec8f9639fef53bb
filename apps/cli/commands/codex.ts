import { servePlugin } from '../../../libs/hosts/codex/serve-plugin.ts';
import { processTable } from '../../../libs/shared/platform/processes/process-table.ts';
import { VERSION } from '../../../libs/shared/platform/version.ts';
import { closeWithClient } from '../terminal/stop-signals.ts';

/** The plugin's server, which Codex runs as its child. */
export async function serve(): Promise<void> {
  const table = processTable();
  // Codex passes on only a few variables. A watch needs those of its shell, and a service its keys and its home.
  for (const entry of table.environmentOf(process.ppid)) {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(entry) ?? [];
    if (name) process.env[name] ??= value;
  }
  closeWithClient(await servePlugin(VERSION, table.argumentsOf(process.ppid)));
}
