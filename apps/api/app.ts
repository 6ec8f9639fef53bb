import { OpenAPIHono } from '@hono/zod-openapi';
import type { Backend } from '../../libs/shared/backend/backend.ts';
import { loadLate } from '../../libs/shared/platform/processes/load-late.ts';
import { VERSION } from '../../libs/shared/platform/version.ts';
import { addConsoleRoutes } from './console/console-routes.ts';
import { addSearchRoutes } from './console/search-routes.ts';
import { serveConsole } from './console/serve-console.ts';
import { addConversationRoutes } from './conversations/conversation-routes.ts';
import { addFleetRoutes, addHealthRoutes } from './fleet/fleet-routes.ts';
import { addGateRoutes } from './gates/gate-routes.ts';
import { Gatekeeper } from './gates/gatekeeper.ts';
import { addHistoryRoutes } from './history/history-routes.ts';
import { ApiError, answerWith, explain } from './http/api-error.ts';
import { refuseForeign } from './http/foreign-request.ts';
import { limitBody } from './http/limit-body.ts';
import { Routes } from './http/routes.ts';
import { addInboxRoutes } from './inbox/inbox-routes.ts';
import { addMonitorRoutes } from './monitors/monitor-routes.ts';
import { addToolRoutes } from './tools/tool-routes.ts';
import type { Topics } from './topics.ts';
import { addTreeRoutes } from './tree/tree-routes.ts';
import { addInputRoute } from './watches/input-route.ts';
import { addOutputRoute } from './watches/output-route.ts';
import { addUpdateRoute } from './watches/update-route.ts';
import { addWatchRoutes } from './watches/watch-routes.ts';

/** The guards, and the routes for health and metrics, which every role can serve. */
export function createHealthApp(backend: Backend): OpenAPIHono {
  // Routing sees the path still encoded. Decoded, an id that holds a line break would not match the guards' "*".
  const app = new OpenAPIHono({ getPath: (request) => new URL(request.url).pathname });

  app.onError((error, c) => answerWith(c, explain(error, backend.log)));
  app.notFound((c) => answerWith(c, new ApiError('not_found', 'There is no such route. /openapi.json lists them.')));

  app.use((c, next) => {
    c.header('cache-control', 'no-store');
    const refusal = refuseForeign(backend.config.server, c.req.header('host'), c.req.header('origin'));
    if (refusal) throw refusal;
    return next();
  });

  addHealthRoutes(new Routes(app, backend), backend);
  return app;
}

export function createApp(backend: Backend, topics: Topics, onErased: () => void): OpenAPIHono {
  const app = createHealthApp(backend);
  app.on(['put', 'post', 'patch'], '*', limitBody);

  const routes = new Routes(app, backend);
  const gatekeeper = new Gatekeeper(backend, topics);
  addConversationRoutes(routes, backend, topics);
  addToolRoutes(routes, backend, topics);
  addWatchRoutes(routes, backend, topics, gatekeeper);
  addOutputRoute(routes, backend, topics);
  addUpdateRoute(routes, backend, topics);
  addInputRoute(routes, backend, topics, gatekeeper);
  addGateRoutes(routes, backend, topics, gatekeeper);
  addInboxRoutes(routes, backend, topics);
  addTreeRoutes(routes, backend);
  addMonitorRoutes(routes, backend, topics);
  addFleetRoutes(routes, backend);
  addHistoryRoutes(routes, backend, onErased);
  addConsoleRoutes(routes, backend);
  addSearchRoutes(routes, backend);
  serveConsole(app, backend);
  // Loaded late, since the larger this process is, the longer each spawn takes.
  const loadBoard = loadLate(() => import('./fleet/queue-board.ts'));
  app.all('/admin/queues/*', async (c) => (await loadBoard()).serveQueueBoard(c, backend));

  for (const role of ['host', 'conversation', 'operator']) {
    app.openAPIRegistry.registerComponent('securitySchemes', role, { type: 'http', scheme: 'bearer' });
  }

  // This route needs no token, so the document is made once.
  let document: object | undefined;
  app.get('/openapi.json', (c) => {
    document ??= app.getOpenAPI31Document({ openapi: '3.1.0', info: { title: 'Wakeful', version: VERSION } });
    return c.json(document);
  });

  return app;
}
