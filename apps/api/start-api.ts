import { getRequestListener } from '@hono/node-server';
import type { Backend } from '../../libs/shared/backend/backend.ts';
import { expireHistory, foldJournal } from '../../libs/shared/operations/history/stored-history.ts';
import { applyRetention, sweepConversations } from '../../libs/shared/operations/sweep-conversations.ts';
import { type Listener, listen } from '../../libs/shared/platform/net/listen.ts';
import { subscribe } from '../../libs/shared/platform/redis/subscribe.ts';
import { API_CHANNEL } from '../../libs/shared/platform/store/signals.ts';
import { keepSweeping } from '../../libs/shared/platform/store/sweep.ts';
import { createApp } from './app.ts';
import { Topics } from './topics.ts';

/** `onErased` hears of each conversation or summary that is removed. */
export async function startApi(
  backend: Backend,
  onErased: () => void = () => undefined,
): Promise<{ url: string; stop(): Promise<void> }> {
  const { address, config, log } = backend;

  const topics = new Topics();
  const signals = await subscribe(
    { address, log, channels: [API_CHANNEL] },
    { onMessage: (topic) => topics.notify(topic), onGap: () => topics.notifyAll() },
  );

  let listener: Listener;
  try {
    listener = await listen(config.server, getRequestListener(createApp(backend, topics, onErased).fetch));
  } catch (error) {
    signals.close();
    throw error;
  }

  const keepHistory = async (): Promise<void> => {
    await foldJournal(backend.store);
    if ((await expireHistory(backend.store, config.retention.historyMs)) > 0) onErased();
  };
  const sweeper = keepSweeping(backend, 'api', (isThorough) =>
    Promise.all([
      sweepConversations(backend),
      isThorough && applyRetention(backend, config.retention, onErased),
      isThorough && keepHistory(),
    ]),
  );

  return {
    url: listener.url,
    async stop() {
      topics.close();
      await Promise.all([listener.close(), sweeper.stop()]);
      signals.close();
    },
  };
}
