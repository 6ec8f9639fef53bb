import { Api, GrammyError, HttpError } from 'grammy';
import type { Message } from 'grammy/types';
import type { Config } from '../config.ts';
import { type Channel, type Incoming, unconnected } from './channel.ts';

const POLL_SECONDS = 30;
const GONE = /(chat|thread) not found|upgraded to a supergroup/;
const WORD_JOINER = '\u2060';

/** Long polling, so that the host needs no public address. Each chat, and each topic of a forum, is a thread. */
export function telegram({ token, allowedUsers, apiUrl }: NonNullable<Config['telegram']>): Channel {
  const api = new Api(token, { apiRoot: apiUrl?.replace(/\/$/, ''), timeoutSeconds: 2 * POLL_SECONDS });
  let offset: number | undefined;

  return {
    name: 'telegram',
    allowedUsers,
    howToBeginAnew: 'Send /new to begin another.',
    maxLength: 4_096,
    // With no parse_mode there is no markup, but Telegram still finds each @name.
    escape: (text) => text.replace(/(?<![A-Za-z0-9])@/g, `@${WORD_JOINER}`),

    async listen({ onConnected, onMessage }) {
      const me = await api.getMe();

      // The first poll does not wait, so that the connection is known at once.
      for (let timeout = 0; ; timeout = POLL_SECONDS) {
        const updates = await api.getUpdates({ offset, timeout, allowed_updates: ['message'] });
        onConnected();

        for (const { update_id, message } of updates) {
          const incoming = message && read(message, me);
          if (incoming) onMessage(incoming);
          offset = update_id + 1;
        }
      }
    },

    async send(address, text) {
      const [chat, topic] = address.split(':').map(Number);
      await api.sendMessage(Number(chat), text, {
        message_thread_id: topic,
        link_preview_options: { is_disabled: true },
      });
    },

    refusalIn(error) {
      if (error instanceof HttpError) return unconnected(error.error);
      if (!(error instanceof GrammyError)) return undefined;
      if (error.error_code === 429) return { retryInMs: 1_000 * (error.parameters.retry_after ?? 1) };
      return error.error_code === 403 || GONE.test(error.description) ? 'gone' : undefined;
    },
  };
}

function read(message: Message, me: { id: number; username: string }): Incoming | undefined {
  const { message_id, chat, from, text = message.caption } = message;
  if (!from || !text) return undefined;

  // A reply in a plain group has a message_thread_id too, which is no topic.
  const topic = message.is_topic_message ? [message.message_thread_id] : [];
  const [, command, bot = me.username] = /^\/(\w+)(?:@(\w+))?\s*$/.exec(text) ?? [];
  if (bot.toLowerCase() !== me.username.toLowerCase()) return undefined;

  return {
    // Another bot would number its messages with this user from 1 again.
    id: `${me.id}:${chat.id}:${message_id}`,
    address: [chat.id, ...topic].join(':'),
    userId: String(from.id),
    text,
    isAddressed: true,
    isReset: command === 'new',
  };
}
