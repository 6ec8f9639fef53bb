import { randomUUID } from 'node:crypto';
import { WebSocketServer } from 'ws';
import { StandIn } from './stand-in.ts';

const TOKENS = { bot: 'xoxb-slack-test-token', app: 'xapp-slack-test-token' };
const BOT = 'UBOT';

/** The Web API's auth.test, apps.connections.open and chat methods, and Socket Mode with block_actions, as docs.slack.dev has them. */
export class Slack extends StandIn {
  name = 'slack';
  users = { listed: 'U11', other: 'U99' };
  /** Two threads of one channel. */
  places = [
    { channel: 'C1', thread: '1700000000.000100' },
    { channel: 'C1', thread: '1700000000.000200' },
  ];
  maxLength = 4_000;
  /** Envelopes that the app has not acknowledged. */
  unacknowledged = new Map();
  connections = 0;
  /** What was said to one user alone. */
  pressAnswers = [];
  /** The messages whose buttons were taken away. */
  closed = [];
  #count = 0;
  #sockets = new WebSocketServer({ server: this.server }).on('connection', (socket) => {
    this.connections++;
    socket.on('error', () => socket.terminate());
    socket.on('message', (data) => this.unacknowledged.delete(JSON.parse(data).envelope_id));
    socket.send(JSON.stringify({ type: 'hello', num_connections: 1, connection_info: { app_id: 'A1' } }));
    for (const envelope of this.unacknowledged.values()) socket.send(envelope);
  });

  get env() {
    const tokens = { SLACK_BOT_TOKEN: TOKENS.bot, SLACK_APP_TOKEN: TOKENS.app };
    return { ...tokens, SLACK_ALLOWED_USERS: 'U10,U11', SLACK_API_URL: `${this.url}/api/` };
  }

  /** A mention, which Slack sends as two events. */
  say(text, { channel, thread } = this.places[0], user = this.users.listed) {
    this.last = this.message({ channel, thread_ts: thread, user, text: `<@${BOT}> ${text}` });
    this.#emit({ ...this.last, type: 'app_mention', channel_type: undefined });
  }

  message(fields) {
    const ts = `1700000001.${String(++this.#count).padStart(6, '0')}`;
    const event = { type: 'message', channel_type: 'channel', user: this.users.listed, ts, event_ts: ts, ...fields };
    this.#emit(event);
    return event;
  }

  buttonsOf({ blocks = '[]' }) {
    return JSON.parse(blocks).flatMap(({ elements = [] }) => elements.map(({ text }) => text.text));
  }

  press(name, sent, user = this.users.listed) {
    const { channel, thread_ts, text } = sent;
    const [blocks, ts] = [JSON.parse(sent.blocks), this.#tsOf(sent)];
    const button = blocks.at(-1).elements.find((element) => element.text.text === name);

    this.#deliver('interactive', {
      type: 'block_actions',
      team: { id: 'T1' },
      user: { id: user, team_id: 'T1' },
      api_app_id: 'A1',
      container: { type: 'message', message_ts: ts, channel_id: channel, is_ephemeral: false },
      channel: { id: channel },
      message: { type: 'message', bot_id: 'B1', text, ts, thread_ts, blocks },
      actions: [{ ...button, block_id: 'b1', action_ts: '1700000003.000001' }],
    });
  }

  #tsOf(sent) {
    return `1700000002.${String(this.sent.indexOf(sent)).padStart(6, '0')}`;
  }

  sendAgain() {
    this.#emit(this.last, 1);
  }

  /** As Slack does every few hours. */
  refresh() {
    for (const socket of this.#sockets.clients)
      socket.send(JSON.stringify({ type: 'disconnect', reason: 'refresh_requested' }));
  }

  goAway() {
    for (const socket of this.#sockets.clients) socket.terminate();
    super.goAway();
  }

  placeOf({ channel, thread_ts }) {
    return { channel, thread: thread_ts };
  }

  answer(exchange) {
    const { request, reply, body } = exchange;
    const refuse = (error, ...rest) => reply({ ok: false, error }, ...rest);

    const method = request.url.replace('/api/', '');
    const asked = Object.fromEntries(new URLSearchParams(body));
    const token = asked.token ?? request.headers.authorization?.replace('Bearer ', '');
    if (token !== (method === 'apps.connections.open' ? TOKENS.app : TOKENS.bot)) return refuse('invalid_auth');

    if (method === 'apps.connections.open') return reply({ ok: true, url: `ws://127.0.0.1:${this.port}/link` });
    if (method === 'auth.test') return reply({ ok: true, team_id: 'T1', user_id: BOT, bot_id: 'B1' });
    if (method === 'chat.postEphemeral') {
      this.pressAnswers.push(asked.text);
      return reply({ ok: true });
    }
    if (method === 'chat.update') {
      if (this.buttonsOf(asked).length === 0) this.closed.push(this.sent.find((sent) => this.#tsOf(sent) === asked.ts));
      return reply({ ok: true });
    }
    if (JSON.parse(asked.blocks ?? '[]').some(({ text }) => text?.text.length > 3_000)) return refuse('invalid_blocks');
    if (method !== 'chat.postMessage') return refuse('unknown_method');
    if (!asked.text) return refuse('no_text');

    const refusals = {
      limit: () => refuse('ratelimited', 429, { 'retry-after': '2' }),
      gone: () => refuse('is_archived'),
    };
    const count = this.sent.length;
    this.take(asked, exchange, refusals, { ok: true, channel: asked.channel, ts: '1700000002.000001' });

    // An app hears its own messages.
    const { channel, thread_ts, text } = asked;
    return this.sent.length > count && this.message({ channel, thread_ts, text, user: BOT, bot_id: 'B1' });
  }

  #emit(event, retry_attempt = 0) {
    const payload = { type: 'event_callback', team_id: 'T1', api_app_id: 'A1', event_id: `Ev${event.ts}`, event };
    this.#deliver('events_api', payload, { retry_attempt });
  }

  #deliver(type, payload, more) {
    const envelope_id = randomUUID();
    const envelope = JSON.stringify({ envelope_id, type, accepts_response_payload: false, ...more, payload });

    this.unacknowledged.set(envelope_id, envelope);
    for (const socket of this.#sockets.clients) socket.send(envelope);
  }
}
