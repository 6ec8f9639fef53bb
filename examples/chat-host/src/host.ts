import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { localService } from 'wakeful/host';
import { createAgent } from './agent.ts';
import type { Channel } from './channels/channel.ts';
import { Gateway } from './channels/gateway.ts';
import { Chats } from './chats/chats.ts';
import type { Announce } from './chats/recorder.ts';
import type { Config } from './config.ts';
import { Failure, messageOf } from './failure.ts';
import { openStore } from './store/store.ts';
import { type Thread, WEB } from './store/threads.ts';
import { api } from './web/api.ts';
import { page } from './web/page.ts';
import { Push } from './web/push.ts';
import { webhooks } from './webhooks.ts';

const STOP_PATIENCE_MS = 5_000;

export interface Host {
  /** It signs a browser in. */
  link: string;
  /** The process should exit once this has resolved. */
  stop(): Promise<void>;
}

/** Puts the parts together. */
export async function startHost(config: Config): Promise<Host> {
  const agent = createAgent(config.variables);
  const store = openStore(config.dataFolder);
  const channels = await loadChannels(config);

  const server = createServer().listen(config.port, '127.0.0.1');
  await once(server, 'listening').catch((error: unknown) => {
    throw new Failure(`Cannot listen on port ${config.port} (${messageOf(error)}). Set another CHAT_PORT.`);
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const push = new Push(store.db, config.variables.CHAT_PUSH_CONTACT);
  const announce: Announce = (thread, { text, isNews, approvalId }) => {
    if (thread.channel !== WEB) {
      // Even for a channel that is off, which sends it once it is on again.
      store.outbox.add(thread.id, text, approvalId);
      gateways.get(thread.channel)?.sender.drain(thread);
    } else if (isNews) push.send(thread, text);
  };
  const canReply = (thread: Thread): boolean =>
    thread.channel === WEB || (gateways.get(thread.channel)?.canReply(thread) ?? false);

  // One that stopped with this host would take every watch with it.
  const service = localService({ lasting: true, env: config.serviceEnv });
  const { workspace, commandEnv, secrets } = config;
  const chats = new Chats({ store, agent, service, workspace, commandEnv, secrets, url, announce });
  const gateways = new Map(channels.map((channel) => [channel.name, new Gateway(channel, store, chats)]));
  const token = store.db.secret('sign-in', () => randomBytes(24).toString('base64url'));

  const app = new Hono()
    .route('/hooks', webhooks({ store, chats, canReply }))
    .route('/api', api({ store, chats, push, token }))
    .route('/', page());
  server.on('request', getRequestListener(app.fetch));

  // Last of what can fail, so that a refusal leaves no service behind.
  await service({ mayStart: true, signal: new AbortController().signal }).catch((error: unknown) => {
    throw new Failure(`Wakeful did not start. ${messageOf(error)}`);
  });
  chats.resumeUnfinished();
  for (const gateway of gateways.values()) void gateway.stayConnected();

  return {
    link: `${url}/#token=${token}`,
    async stop() {
      // A webhook that finds no connection is sent again. Those in hand get their answers as the chats close.
      server.close();
      const sent = (): Promise<unknown> =>
        Promise.all([push.settled(), ...[...gateways.values()].map(({ sender }) => sender.settled())]);
      await Promise.race([chats.closeAll().then(sent), sleep(STOP_PATIENCE_MS)]);
      store.db.close();
    },
  };
}

/** A library is loaded only if its channel is on. */
async function loadChannels({ telegram, slack }: Config): Promise<Channel[]> {
  return [
    ...(telegram ? [(await import('./channels/telegram.ts')).telegram(telegram)] : []),
    ...(slack ? [(await import('./channels/slack.ts')).slack(slack)] : []),
  ];
}
