import { EventEmitter, once } from 'node:events';
import { StandIn } from './stand-in.ts';

const TOKEN = '700:telegram-test-token';
const BOT = { id: 700, is_bot: true, first_name: 'Test', username: 'test_bot' };

/** The Bot API's getMe, getUpdates, sendMessage and callback queries, as https://core.telegram.org/bots/api has them. */
export class Telegram extends StandIn {
  name = 'telegram';
  users = { listed: 11, other: 99 };
  /** Two places to talk in. */
  places = [{ chat: 11 }, { chat: -1_005, topic: 7 }];
  maxLength = 4_096;
  /** What each press of a button was answered with. */
  pressAnswers = [];
  /** The messages whose buttons were taken away. */
  closed = [];
  #ids = new Map();
  #updates = [];
  #news = new EventEmitter();
  #count = 0;

  get env() {
    return { TELEGRAM_BOT_TOKEN: TOKEN, TELEGRAM_ALLOWED_USERS: '10, 11', TELEGRAM_API_URL: this.url };
  }

  say(text, { chat, topic } = this.places[0], user = this.users.listed, fields = {}) {
    const message = {
      message_id: ++this.#count,
      date: Math.floor(Date.now() / 1_000),
      from: { id: user, is_bot: false, first_name: 'User' },
      chat: { id: chat, type: chat > 0 ? 'private' : 'supergroup', ...(topic && { is_forum: true }) },
      ...(topic && { message_thread_id: topic, is_topic_message: true }),
      text,
      ...fields,
    };
    this.last = { update_id: 500 + this.#count, message };
    this.sendAgain();
  }

  buttonsOf({ reply_markup }) {
    return reply_markup?.inline_keyboard.flat().map(({ text }) => text) ?? [];
  }

  press(name, sent, user = this.users.listed) {
    const { chat_id, message_thread_id, reply_markup } = sent;
    const topic = message_thread_id && { message_thread_id, is_topic_message: true };
    const callback_query = {
      id: `query-${++this.#count}`,
      from: { id: user, is_bot: false, first_name: 'User' },
      message: { message_id: this.#ids.get(sent), date: 1, chat: { id: chat_id }, ...topic },
      chat_instance: '1',
      data: reply_markup.inline_keyboard.flat().find(({ text }) => text === name).callback_data,
    };
    this.last = { update_id: 500 + this.#count, callback_query };
    this.sendAgain();
  }

  /** As when the bot stopped before it had confirmed the update. */
  sendAgain() {
    this.#updates.push(this.last);
    this.#news.emit('update');
  }

  placeOf({ chat_id, message_thread_id }) {
    return { chat: chat_id, ...(message_thread_id && { topic: message_thread_id }) };
  }

  async answer(exchange) {
    const { request, response, reply, body } = exchange;
    const refuse = (error_code, description, parameters) =>
      reply({ ok: false, error_code, description, parameters }, error_code);

    const [, token, method] = /^\/bot([^/]+)\/(\w+)$/.exec(request.url);
    const asked = JSON.parse(body || '{}');
    if (token !== TOKEN) return refuse(401, 'Unauthorized');
    if (method === 'getMe') return reply({ ok: true, result: BOT });

    if (method === 'getUpdates') {
      this.#updates = this.#updates.filter(({ update_id }) => update_id >= (asked.offset ?? 0));
      if (this.#updates.length === 0 && asked.timeout > 0) {
        const signal = AbortSignal.timeout(1_000 * asked.timeout);
        await Promise.allSettled([once(this.#news, 'update', { signal })]);
      }
      const result = this.#updates.filter((update) => asked.allowed_updates.some((kind) => kind in update));
      return response.destroyed || reply({ ok: true, result });
    }
    if (method === 'answerCallbackQuery') {
      this.pressAnswers.push(asked.text);
      return reply({ ok: true, result: true });
    }
    if (method === 'editMessageReplyMarkup') {
      if (!asked.reply_markup) this.closed.push(this.sent.find((sent) => this.#ids.get(sent) === asked.message_id));
      return reply({ ok: true, result: true });
    }

    if (method !== 'sendMessage') return refuse(404, 'Not Found');
    if (!asked.text.trim()) return refuse(400, 'Bad Request: message text is empty');
    if (asked.text.length > this.maxLength) return refuse(400, 'Bad Request: message is too long');
    if (asked.reply_markup?.inline_keyboard.flat().some(({ callback_data }) => Buffer.byteLength(callback_data) > 64)) {
      return refuse(400, 'Bad Request: BUTTON_DATA_INVALID');
    }

    const refusals = {
      limit: () => refuse(429, 'Too Many Requests: retry after 2', { retry_after: 2 }),
      gone: () => refuse(403, 'Forbidden: bot was blocked by the user'),
    };
    const result = { message_id: ++this.#count, from: BOT, chat: { id: asked.chat_id }, text: asked.text };
    this.#ids.set(asked, result.message_id);
    return this.take(asked, exchange, refusals, { ok: true, result });
  }
}
