import { z } from 'zod';
import { count, openSet, time } from './fields.ts';

export const machineSchema = z
  .object({
    name: z.string(),
    state: openSet(['live', 'late', 'down']),
    lastSeenAt: time,
    activeWatches: count,
    maxActive: count,
  })
  .meta({ id: 'Machine' });

const part = z.object({ ok: z.boolean(), detail: z.string() });

const notifyPart = part
  .extend({ fingerprint: z.string().describe("Of the wake worker's places, and the variables that they need.") })
  .describe('Present if `notify` names a place. It has no bearing on `ready`.');

const configPart = part
  .extend({
    broken: z.boolean().describe('A config file cannot be used, so the last good config stays.'),
    needsRestart: z.array(z.string()).describe('The keys that were edited, and keep their old values until a restart.'),
  })
  .describe('Present while the config in use is not what its file says. It has no bearing on `ready`.');

export const statusSchema = z
  .object({
    ready: z.boolean(),
    version: z.string().optional().describe("The API's version of Wakeful. The first releases do not say."),
    parts: z.object({
      api: part,
      redis: part,
      watcher: part,
      wake: part,
      treeMonitor: part,
      notify: notifyPart.optional(),
      config: configPart.optional(),
    }),
  })
  .meta({ id: 'Status' });

export type Machine = z.output<typeof machineSchema>;
export type Status = z.output<typeof statusSchema>;
