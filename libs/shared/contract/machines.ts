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

export const statusSchema = z
  .object({
    ready: z.boolean(),
    parts: z.object({ api: part, redis: part, watcher: part, wake: part, treeMonitor: part }),
  })
  .meta({ id: 'Status' });

export type Machine = z.output<typeof machineSchema>;
export type Status = z.output<typeof statusSchema>;
