import { Api, GrammyError, HttpError } from 'grammy';
import type { CallbackQuery, InlineKeyboardMarkup, Message } from 'grammy/types';
import type { Config } from '../config.ts';
import { type Channel, type Incoming, type Listener, unconnected } from './channel.ts';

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

    async listen({ onConnected, onMessage, onPress }) {
      const me = await api.getMe();

      // The first poll does not wait, so that the connection is known at once.
      for (let timeout = 0; ; timeout = POLL_SECONDS) {
        const updates = await api.getUpdates({ offset, timeout, allowed_updates: ['message', 'callback_query'] });
        onConnected();

        for (const { update_id, message, callback_query: query } of updates) {
          const incoming = message && read(message, me);
          if (incoming) onMessage(incoming);
          if (query) hearPress(api, query, onPress);
          offset = update_id + 1;
        }
      }
    },

    async send(address, text, approvalId) {
      const [chat, topic] = address.split(':').map(Number);
      await api.sendMessage(Number(chat), text, {
        message_thread_id: topic,
        link_preview_options: { is_disabled: true },
        reply_markup: approvalId === undefined ? undefined : buttonsFor(approvalId),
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

/** A button's data may have up to 64 bytes. */
function buttonsFor(approvalId: string): InlineKeyboardMarkup {
  return { inline_keyboard: [['Allow', 'Refuse'].map((text) => ({ text, callback_data: `${text}:${approvalId}` }))] };
}

function hearPress(api: Api, { id, from, message, data = '' }: CallbackQuery, onPress: Listener['onPress']): void {
  const [, button, approvalId = ''] = /^(Allow|Refuse):(.+)$/.exec(data) ?? [];
  if (!message) return;

  const press = { userId: String(from.id), address: addressOf(message), approvalId, isAllowed: button === 'Allow' };
  const { text, isClosed } = onPress(press);
  // The answer has been saved. These only change what the user sees, and fail for a press that is old.
  void Promise.allSettled([
    api.answerCallbackQuery(id, { text }),
    isClosed && api.editMessageReplyMarkup(message.chat.id, message.message_id),
  ]);
}

/** A reply in a plain group has a message_thread_id too, which is no topic. */
function addressOf({ chat, is_topic_message, message_thread_id }: Message): string {
  return is_topic_message ? `${chat.id}:${message_thread_id}` : String(chat.id);
}

function read(message: Message, me: { id: number; username: string }): Incoming | undefined {
  const { message_id, chat, from, text = message.caption } = message;
  if (!from || !text) return undefined;

  const [, command, bot = me.username] = /^\/(\w+)(?:@(\w+))?\s*$/.exec(text) ?? [];
  if (bot.toLowerCase() !== me.username.toLowerCase()) return undefined;

  return {
    // Another bot would number its messages with this user from 1 again.
    id: `${me.id}:${chat.id}:${message_id}`,
    address: addressOf(message),
    userId: String(from.id),
    text,
    isAddressed: true,
    isReset: command === 'new',
  };
}
