import { App, type BlockButtonAction, LogLevel, SocketModeReceiver } from '@slack/bolt';
import {
  type KnownBlock,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
  type WebClientOptions,
} from '@slack/web-api';
import type { Config } from '../config.ts';
import { type Channel, type Incoming, unconnected } from './channel.ts';

const TIMEOUT_MS = 30_000;
const GONE = ['channel_not_found', 'not_in_channel', 'is_archived'];
const BY_A_PERSON = [undefined, 'thread_broadcast', 'file_share'];
const PLAIN = { mrkdwn: false, parse: 'none', link_names: false, unfurl_links: false, unfurl_media: false } as const;

interface SlackMessage {
  channel: string;
  channel_type?: string;
  ts: string;
  thread_ts?: string;
  subtype?: string;
  user?: string;
  bot_id?: string;
  text?: string;
}

/** Socket Mode, so that the host needs no public address. A mention or a direct message begins a thread. */
export function slack({ botToken, appToken, allowedUsers, apiUrl }: NonNullable<Config['slack']>): Channel {
  // The library's own retries would post again a message that may have arrived.
  const clientOptions: WebClientOptions = {
    slackApiUrl: apiUrl,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    timeout: TIMEOUT_MS,
    logLevel: LogLevel.ERROR,
  };
  const client = new WebClient(botToken, clientOptions);

  return {
    name: 'slack',
    allowedUsers,
    howToBeginAnew: 'Begin a new thread.',
    maxLength: 4_000,
    escape: (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'),

    async listen({ onConnected, onMessage, onPress }) {
      const { user_id: botUserId, bot_id: botId } = await client.auth.test();

      // A reconnection of the library's own that fails is an unhandled rejection.
      const common = { logLevel: LogLevel.ERROR, clientOptions: { ...clientOptions } };
      const receiver = new SocketModeReceiver({
        ...common,
        appToken,
        autoReconnectEnabled: false,
        installerOptions: common,
      });
      const app = new App({ ...common, receiver, token: botToken, botId, botUserId, tokenVerificationEnabled: false });

      // A mention comes as both events, under one id.
      const hear = async ({ event }: { event: SlackMessage }): Promise<void> => {
        const incoming = read(event, `<@${botUserId}>`);
        if (incoming) onMessage(incoming);
      };
      app.event('app_mention', hear);
      app.event('message', hear);

      app.action<BlockButtonAction>(/^(Allow|Refuse)$/, async ({ ack, action, body: { user, container, message } }) => {
        const { channel_id: channel, message_ts: ts, thread_ts = message?.thread_ts } = container;
        const answer = { approvalId: action.value ?? '', isAllowed: action.action_id === 'Allow' };
        const { text, isClosed } = onPress({ userId: user.id, address: `${channel}:${thread_ts}`, ...answer });
        await ack();

        // The answer has been saved. These only change what the user sees.
        const blocks = message?.blocks?.filter(({ type }: KnownBlock) => type !== 'actions');
        await Promise.allSettled([
          isClosed
            ? client.chat.update({ channel, ts, text, blocks })
            : client.chat.postEphemeral({ channel, thread_ts, user: user.id, text }),
        ]);
      });

      const lost = new Promise((resolve) => receiver.client.once('disconnected', resolve));
      await app.start();
      onConnected();
      await lost;
    },

    async send(address, text, approvalId) {
      const [channel = '', thread_ts] = address.split(':');
      const blocks = approvalId === undefined ? undefined : withButtons(text, approvalId);
      await client.chat.postMessage({ channel, thread_ts, text, blocks, ...PLAIN });
    },

    refusalIn(error) {
      if (error instanceof WebAPIRateLimitedError) return { retryInMs: 1_000 * error.retryAfter };
      return error instanceof WebAPIPlatformError && GONE.includes(error.data.error) ? 'gone' : unconnected(error);
    },
  };
}

function withButtons(text: string, value: string): KnownBlock[] {
  const plain = (words: string) => ({ type: 'plain_text', text: words, emoji: false }) as const;
  const button = (name: string) => ({ type: 'button', action_id: name, text: plain(name), value }) as const;
  return [
    { type: 'section', text: plain(text) },
    { type: 'actions', elements: [button('Allow'), button('Refuse')] },
  ];
}

function read(event: SlackMessage, mention: string): Incoming | undefined {
  const { channel, ts, thread_ts = ts, user, text = '' } = event;
  if (!user || !text || event.bot_id || !BY_A_PERSON.includes(event.subtype)) return undefined;

  return {
    id: `${channel}:${ts}`,
    address: `${channel}:${thread_ts}`,
    userId: user,
    text: asTyped(text.replaceAll(mention, '').trim()) || 'Hello.',
    isAddressed: event.channel_type === 'im' || text.includes(mention),
  };
}

/** Undoes Slack's links and escapes, which would spoil a command. */
function asTyped(text: string): string {
  return text
    .replace(/<((?:https?|mailto):[^|<>]*)(?:\|([^<>]*))?>/g, (_link, url: string, label?: string) =>
      label && url.endsWith(label) ? label : url,
    )
    .replaceAll('&lt;', '<')
    .replaceAll('&gt;', '>')
    .replaceAll('&amp;', '&');
}
