import type { Backend } from '../../../libs/shared/backend/backend.ts';
import type { ConfigFile } from '../../../libs/shared/config/config-file.ts';
import { markAllUnsynced } from '../../../libs/shared/monitors/registry-records.ts';
import {
  type ConfigReport,
  RENEW_REPORT_MS,
  storeConfigReport,
} from '../../../libs/shared/operations/config-reports.ts';
import { logStoreError } from '../../../libs/shared/platform/store/retry.ts';
import { visibleText } from '../../../libs/shared/platform/text/escapes.ts';
import { RESTING_MS } from '../../../libs/shared/platform/time/pace.ts';
import { repeat } from '../../../libs/shared/platform/time/repeat.ts';
import type { Redactor } from '../../../libs/shared/redaction/redactor.ts';

export interface Following {
  file: ConfigFile;
  /** Names this process to an operator. */
  reporter: string;
  /** How to restart it, as a part of a sentence. */
  restart: string;
  signal: AbortSignal;
}

/** Applies each edit of the config file, and reports what cannot be applied, until the signal aborts. */
export function followConfig(backend: Backend, following: Following): void {
  const { config, log, store } = backend;
  const { file, reporter, signal } = following;

  let report: ConfigReport | undefined;
  /** Undefined at first, so that what an earlier process reported is withdrawn. */
  let stored: { message: string | undefined; at: number } | undefined;
  let syncedFor = config.monitor;

  const check = (): void => {
    const applied = file.check();
    if (applied.length > 0) log.info({ file: file.path, keys: applied }, 'Applied an edit of the config');

    const before = report?.message;
    report = reportOn(following, backend.redactor);
    if (report?.message === before) return;
    if (report) log[report.broken ? 'error' : 'warn'](report.message);
    else log.info({ file: file.path }, 'The config in use is that of the file again');
  };

  const tellStore = async (): Promise<void> => {
    // Every role does this, since any of them may have worked a conversation's monitors out with its old config.
    if (syncedFor !== config.monitor) {
      await store.transact(markAllUnsynced);
      syncedFor = config.monitor;
    }

    const at = performance.now();
    if (stored && stored.message === report?.message && (!report || at - stored.at < RENEW_REPORT_MS)) return;
    // A write whose answer is lost may still have been made.
    stored = undefined;
    await storeConfigReport(backend, reporter, report);
    stored = { message: report?.message, at };
  };

  void repeat(RESTING_MS, signal, async () => {
    check();
    await tellStore().catch((error: unknown) => logStoreError(log, error, 'Could not record an edit of the config'));
  });
}

function reportOn({ file, restart }: Following, redactor: () => Redactor): ConfigReport | undefined {
  const { path, problem, needsRestart } = file;

  if (problem) {
    // No value is ever quoted, but a secret may have been pasted where a key's name belongs.
    const cause = redactor().text(visibleText(problem));
    // The cause comes last, since a notification cuts a long line.
    const message = `The last good config stays in use. Mend the file before you ${restart}. ${cause}`;
    return { message, broken: true, needsRestart };
  }

  if (needsRestart.length === 0) return undefined;
  return { message: `To apply ${needsRestart.join(', ')} from ${path}, ${restart}.`, broken: false, needsRestart };
}
