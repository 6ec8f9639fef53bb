import { isDeepStrictEqual } from 'node:util';
import type { Config } from './config-schema.ts';

/** A key is `live` only if nothing keeps its value from the start. A `restart` key keeps its old value everywhere. */
type Applies = 'live' | 'restart';

/** These are lists, or have keys of the user's choosing, so each changes as one. */
type Whole = '$schema' | 'providers' | 'mcpServers' | 'notify' | 'prices' | 'sandbox';

type Table = { [Block in keyof Config]-?: Block extends Whole ? Applies : Record<keyof Config[Block], Applies> };

/** When an edit of each key applies. docs/configuration.md lists those that need a restart. */
export const APPLIES: Table = {
  $schema: 'live',
  processJobs: { enabled: 'live' },
  monitors: {
    enabled: 'live',
    maxActive: 'live',
    maxActivePerConversation: 'live',
    maxRuntimeMs: 'live',
    persistentMaxRuntimeMs: 'live',
    durableMaxRuntimeMs: 'live',
    // The keeper is told it when a watcher attaches, and the machine's record must agree with the keeper.
    durableGraceMs: 'restart',
    keptOutputBytes: 'live',
    keptOutputMachineBytes: 'live',
    coalesceMs: 'live',
    maxWakeIntervalMs: 'live',
    maxBatchLines: 'live',
    maxBatchBytes: 'live',
    maxLineBytes: 'live',
    maxChainDepth: 'live',
    stderrNoticeMs: 'live',
    rateLimit: 'live',
  },
  monitor: {
    enabled: 'live',
    default_model: 'live',
    default_interval: 'live',
    max_output_tokens: 'live',
    llm_call_timeout: 'live',
    qualifier_timeout: 'live',
    respawn_backoff: 'live',
    plugin_dirs: 'live',
  },
  providers: 'live',
  // Their processes and connections are shared by the looks that are under way.
  mcpServers: 'restart',
  notify: 'live',
  prices: 'live',
  delivery: { receiptTimeoutMs: 'live', allowedWebhookOrigins: 'live' },
  server: { host: 'restart', port: 'restart', allowedHosts: 'live' },
  machine: { name: 'restart', leaseMs: 'restart', startTimeoutMs: 'live' },
  retention: { endedMs: 'live', terminatedMs: 'live', historyMs: 'live' },
  sandbox: 'live',
};

/** The keys that differ from the running config's, such as `monitors.maxActive`. */
export interface Edit {
  applied: string[];
  needsRestart: string[];
}

type Block = Record<string, unknown>;

/**
 * Changes `running` in place, so that whoever holds it sees the edit. A block that changes is replaced, never changed:
 * a watch keeps the limits that it began with, and a block's identity tells whether it was edited.
 */
export function applyEdit(running: Config, edited: Config): Edit {
  const edit: Edit = { applied: [], needsRestart: [] };

  const merge = (applies: Applies | Block, before: unknown, after: unknown, path: string[]): unknown => {
    if (isDeepStrictEqual(before, after)) return before;
    if (typeof applies === 'string') {
      edit[applies === 'live' ? 'applied' : 'needsRestart'].push(path.join('.'));
      return applies === 'live' ? after : before;
    }

    const changes = Object.entries(applies).flatMap(([key, inner]) => {
      const old = (before as Block)[key];
      const value = merge(inner as Applies | Block, old, (after as Block)[key], [...path, key]);
      return value === old ? [] : [[key, value]];
    });
    return changes.length > 0 ? { ...(before as Block), ...Object.fromEntries(changes) } : before;
  };

  Object.assign(running, merge(APPLIES, running, edited, []));
  return edit;
}
