import { z } from 'zod';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import { pageOf, pageQuery } from '../../../libs/shared/contract/fields.ts';
import { machineSchema, statusSchema } from '../../../libs/shared/contract/machines.ts';
import { readNotifyHealth } from '../../../libs/shared/notifications/health.ts';
import { readConfigHealth } from '../../../libs/shared/operations/config-reports.ts';
import { readFleet, readLoad } from '../../../libs/shared/operations/fleet.ts';
import { logStoreError } from '../../../libs/shared/platform/store/retry.ts';
import { VERSION } from '../../../libs/shared/platform/version.ts';
import { explain } from '../http/api-error.ts';
import { pageOfList } from '../http/page-of-list.ts';
import type { Routes } from '../http/routes.ts';
import { machinesOf, statusOf } from './health.ts';

const okSchema = z.object({ ok: z.literal(true) });

export function addHealthRoutes(routes: Routes, { store, metrics, log }: Backend): void {
  routes.add(
    {
      method: 'get',
      path: '/healthz',
      operationId: 'checkAlive',
      summary: 'Whether this process is alive',
      roles: [],
      responses: { 200: { description: 'It is.', schema: okSchema } },
    },
    (c) => c.json({ ok: true }),
  );

  routes.add(
    {
      method: 'get',
      path: '/readyz',
      operationId: 'checkReady',
      summary: 'Whether this process can reach Redis',
      roles: [],
      responses: { 200: { description: 'It can. Otherwise the answer is 503.', schema: okSchema } },
    },
    async (c) => {
      await store.call('PING');
      return c.json({ ok: true });
    },
  );

  routes.add(
    {
      method: 'get',
      path: '/metrics',
      operationId: 'getMetrics',
      summary: "This process's counters and the fleet's load, for Prometheus",
      roles: ['operator'],
      responses: { 200: { description: "In Prometheus's text format. Also when Redis is down." } },
    },
    async (c) => {
      const load = await readLoad(store).catch(
        (error: unknown) => void logStoreError(log, error, 'Could not read the load'),
      );
      return c.body(await metrics.render(load), 200, { 'content-type': metrics.contentType });
    },
  );
}

export function addFleetRoutes(routes: Routes, { store, durableSeal, log }: Backend): void {
  routes.add(
    {
      method: 'get',
      path: '/v1/status',
      operationId: 'getStatus',
      summary: 'The health of each part',
      roles: ['operator'],
      responses: { 200: { description: 'Also when a part is down.', schema: statusSchema } },
    },
    async (c) => {
      // On a full disk the records can still be read, and would blame the workers. The ping names the cause.
      const fleet = store.call('PING').then(() => readFleet(store));
      const { ready, parts } = statusOf(await fleet.catch((error: unknown) => explain(error, log)));
      const notify = parts.redis.ok ? await readNotifyHealth(store, durableSeal) : undefined;
      const config = parts.redis.ok ? await readConfigHealth(store, durableSeal) : undefined;
      return c.json({ ready, version: VERSION, parts: { ...parts, notify, config } });
    },
  );

  routes.add(
    {
      method: 'get',
      path: '/v1/machines',
      operationId: 'listMachines',
      summary: 'List machines, by name',
      roles: ['operator'],
      query: z.strictObject(pageQuery),
      responses: { 200: { description: 'One page.', schema: pageOf(machineSchema) } },
    },
    async (c, { query }) => c.json(pageOfList(machinesOf(await readFleet(store)), query)),
  );
}
