import { z } from 'zod';
import { sandboxSchema } from '../contract/conversations.ts';
import { machineName } from '../contract/fields.ts';
import { notify } from './notify-schema.ts';
import { prices } from './prices-schema.ts';
import { mcpServers, providers, treeMonitors } from './tree-monitor-schema.ts';

const KIB = 1_024;
const MIB = 1_024 * KIB;
const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;

/** The most that a config may allow of what a watch asks for. */
export const CEILINGS = {
  maxRuntimeMs: HOUR_MS,
  persistentMaxRuntimeMs: DAY_MS,
  durableMaxRuntimeMs: 30 * DAY_MS,
  maxWakeIntervalMs: 5 * MINUTE_MS,
};

function whole(byDefault: number, min: number, max: number, description: string): z.ZodDefault<z.ZodInt> {
  return z.int().min(min).max(max).default(byDefault).describe(description);
}

const origin = z.string().refine(
  (value) => {
    const url = URL.parse(value);
    return url !== null && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !value.includes('*');
  },
  { error: 'must be an origin with no path or wildcard, such as https://hooks.example.com' },
);

const rateLimit = z.strictObject({
  windowMs: whole(1_000, 1, MINUTE_MS, 'The length of one window.'),
  maxLinesPerWindow: whole(200, 1, 1_000_000, 'A window with more lines, less the filtered, is over the limit.'),
  maxBytesPerWindow: whole(16 * MIB, 1, 1_024 * MIB, 'A window with more raw bytes, on both streams, is over it too.'),
  sustainedWindows: whole(5, 1, 60, 'This many windows in a row over the limit end the watch.'),
});

const monitors = z.strictObject({
  enabled: z.boolean().default(true).describe('False withdraws the watch tools.'),
  maxActive: whole(8, 1, 10_000, 'Live watches on one machine.'),
  maxActivePerConversation: whole(2, 1, 10_000, 'Live watches in one conversation.'),
  maxRuntimeMs: whole(HOUR_MS, 1, CEILINGS.maxRuntimeMs, 'A longer timeout_ms is lowered to this.'),
  persistentMaxRuntimeMs: whole(DAY_MS, 1, CEILINGS.persistentMaxRuntimeMs, 'How long a persistent watch runs.'),
  durableMaxRuntimeMs: whole(7 * DAY_MS, 1, CEILINGS.durableMaxRuntimeMs, 'The longest that a durable watch runs.'),
  durableGraceMs: whole(DAY_MS, 1, 30 * DAY_MS, 'How long durable commands run on with no service.'),
  keptOutputBytes: whole(32 * MIB, 0, 1_024 * MIB, "How much of each watch's output is kept. 0 keeps none."),
  keptOutputMachineBytes: whole(1_024 * MIB, 0, 1_024 * 1_024 * MIB, 'How much output one machine keeps in all.'),
  coalesceMs: whole(200, 0, 5_000, 'A batch closes this long after its first line.'),
  maxWakeIntervalMs: whole(
    5 * MINUTE_MS,
    0,
    CEILINGS.maxWakeIntervalMs,
    'A longer min_wake_interval_ms is lowered to this.',
  ),
  maxBatchLines: whole(200, 1, 20_000, 'Past this many lines in a wake, the oldest are dropped.'),
  maxBatchBytes: whole(64 * KIB, 16, 4 * MIB, 'Past this many bytes in a wake, the oldest lines are dropped.'),
  maxLineBytes: whole(4 * KIB, 16, 64 * KIB, 'A longer line is cut.'),
  maxChainDepth: whole(4, 1, 64, 'A turn at this chain depth may not start a watch.'),
  stderrNoticeMs: whole(10_000, 0, DAY_MS, 'Stderr with no stdout for this long gets one notice. 0 turns it off.'),
  rateLimit: rateLimit.prefault({}),
});

const delivery = z.strictObject({
  receiptTimeoutMs: whole(10 * MINUTE_MS, 1, DAY_MS, 'A delivery with no receipt by then is dropped.'),
  allowedWebhookOrigins: z.array(origin).default([]).describe('Where webhooks may go, besides loopback.'),
});

const server = z.strictObject({
  host: z.string().min(1).default('127.0.0.1').describe('The address to listen on.'),
  port: whole(7_438, 0, 65_535, 'The port to listen on. 0 picks a free one.'),
  allowedHosts: z
    .array(z.string().regex(/^[A-Za-z0-9._-]+$/, { error: 'must be a host name, with no scheme or port' }))
    .default([])
    .describe('Names that clients may use for the API, besides loopback.'),
});

const machine = z.strictObject({
  name: machineName.optional().describe('Default: "local" for `up`, and the host name for `run watcher`.'),
  leaseMs: whole(15_000, 500, 10 * MINUTE_MS, 'A worker that is silent for this long is taken for dead.'),
  startTimeoutMs: whole(5_000, 100, MINUTE_MS, 'A start that no watcher has claimed by then is refused.'),
});

export const configSchema = z
  .strictObject({
    $schema: z.string().optional(),
    processJobs: z
      .strictObject({ enabled: z.boolean().default(true).describe('False withdraws the watch tools.') })
      .prefault({}),
    monitors: monitors.prefault({}),
    monitor: treeMonitors.prefault({}),
    providers: providers.default({}),
    mcpServers: mcpServers.default({}),
    notify,
    prices,
    delivery: delivery.prefault({}),
    server: server.prefault({}),
    machine: machine.prefault({}),
    retention: z
      .strictObject({
        endedMs: whole(DAY_MS, 1_000, 365 * DAY_MS, 'How long ended watches, conversations and machines are kept.'),
        terminatedMs: whole(
          30 * DAY_MS,
          1_000,
          365 * DAY_MS,
          'How long a terminated conversation waits for its host to end it, a held one for its release, and one that is away for its host.',
        ),
        historyMs: whole(30 * DAY_MS, 0, 3_650 * DAY_MS, "How long an ended conversation's summary is kept."),
      })
      .prefault({}),
    sandbox: sandboxSchema.optional().describe('Runs every command in bubblewrap. Default: no sandbox.'),
  })
  .meta({ title: 'Wakeful configuration' });

export type Config = z.output<typeof configSchema>;
export type WatchLimits = Config['monitors'];
