import { describe, expect, test } from 'vitest';
import { ModelServer } from '../../../test/support/scripted-model.ts';
import { Service } from '../../../test/support/service.ts';
import { ChatHost } from './support/chat-host.ts';
import { Slack } from './support/slack.ts';
import { Telegram } from './support/telegram.ts';

const models = ModelServer.forThisFile();
const service = Service.forThisFile();

const WATCHING = 'I am watching it.';
const LOST = expect.stringContaining('may have been lost');

async function open(StandIn) {
  const channel = await new StandIn().start();
  const host = await ChatHost.start(service, models, channel.env);
  await host.untilLogged('"Connected"');

  const watchIn = async (place) => {
    const count = channel.sent.length;
    channel.say('Tell me when the deploy finishes.', place);
    const watch = await host.watch();
    await expect.poll(() => channel.sent).toHaveLength(count + 1);
    return watch;
  };
  return { channel, host, model: host.model, watchIn };
}

describe.each([
  ['Telegram', Telegram],
  ['Slack', Slack],
])('%s', (_name, StandIn) => {
  test('a reply goes to the place that started its watch, also after a restart, and a silent one nowhere', async () => {
    const { channel, host, model, watchIn } = await open(StandIn);
    const [here, there] = channel.places;
    const [first, second] = [await watchIn(here), await watchIn(there)];

    second.write('still building\n');
    await model.answer('NOTHING_TO_REPORT', 'still building');
    await second.until({ counters: { silentWakes: 1 } });
    first.write('deployed\n');
    await model.answer('The first is done.', 'deployed');
    await channel.untilTexts([WATCHING, WATCHING, 'The first is done.']);

    await host.stop();
    await host.restart();
    second.end();
    await model.answer('The second is done.', 'has ended');
    await channel.untilTexts([WATCHING, WATCHING, 'The first is done.', 'The second is done.']);

    expect(channel.sent.map(channel.placeOf)).toEqual([here, there, here, there]);
    expect(await service.host.getConversation(first.thread)).toMatchObject({ channel: channel.name });
    expect(host.stored()).not.toContain('still building');
  });

  test('only listed users are answered, and each message once', async () => {
    const { channel, host, model } = await open(StandIn);
    channel.say('From a stranger.', channel.places[0], channel.users.other);
    channel.say('From a listed user.');
    expect((await model.answer('Hello.')).all).not.toContain('stranger');
    await channel.untilTexts(['Hello.']);

    await host.stop();
    channel.sendAgain();
    channel.say('Into their thread.', channel.places[0], channel.users.other);
    channel.say('The next.');
    await host.restart();

    const { all } = await model.answer('Hello again.');
    expect(all.match(/From a listed user|Into their thread|The next/g)).toEqual(['From a listed user', 'The next']);
    await channel.untilTexts(['Hello.', 'Hello again.']);
    await host.untilLogged(`"userId":"${channel.users.other}"`);
  });

  test('while it is not connected a wake is busy, and is then read once', async () => {
    const { channel, host, model, watchIn } = await open(StandIn);
    const watch = await watchIn();
    channel.goAway();
    await host.untilLogged('Not connected');

    const sign = await host.signerFor(watch.thread);
    const refused = sign();
    expect(await host.post(watch.thread, refused)).toEqual({ status: 429, outcome: 'busy' });
    watch.write('deployed\n');
    await model.expectNoCall();

    await channel.comeBack();
    expect((await model.answer('It is done.')).all.match(/deployed/g)).toHaveLength(1);
    await channel.untilTexts([WATCHING, 'It is done.']);
    await watch.until({ counters: { linesDelivered: 1, droppedLines: 0 } });
    expect(await host.post(watch.thread, refused)).toMatchObject({ status: 409 });
  });

  test('while it is turned off a wake is busy, and what the user is owed waits', async () => {
    const { channel, host, model, watchIn } = await open(StandIn);
    const { thread, end } = await watchIn();
    end();
    await model.next('has ended');
    await host.stop();
    await host.restart({ TELEGRAM_BOT_TOKEN: '', SLACK_BOT_TOKEN: '', SLACK_APP_TOKEN: '' });
    expect(await host.post(thread, (await host.signerFor(thread))())).toEqual({ status: 429, outcome: 'busy' });

    await model.answer('It is done.', 'its last message was lost');
    await expect.poll(() => host.stored()).toContain('It is done.');
    await host.stop();
    await host.restart();
    await channel.untilTexts([WATCHING, expect.stringMatching(/^Cut short/), 'It is done.']);
  });

  test('a long reply is split to fit, and a 429 in the middle is waited out with nothing lost or repeated', async () => {
    const { channel, host, model, watchIn } = await open(StandIn);
    const watch = await watchIn();
    const reply = Array.from({ length: 700 }, (_, line) => `line ${line} 🚀 ok\n`).join('');
    const sign = await host.signerFor(watch.thread);

    channel.faults = ['none', 'limit'];
    watch.write('deployed\n');
    await model.answer(reply);
    await expect.poll(() => channel.attempts.length).toBe(3);
    expect(await host.post(watch.thread, sign())).toEqual({ status: 429, outcome: 'busy' });

    await expect.poll(() => channel.texts.slice(1).join('')).toBe(reply);
    expect(channel.texts).toHaveLength(4);
    for (const text of channel.texts.slice(1))
      expect(text).toSatisfy((part) => part.length <= channel.maxLength && part.endsWith('\n'));
    expect(channel.attempts[3] - channel.attempts[2]).toBeGreaterThan(1_990);
  });

  test('a reply that could not leave waits through an outage and a restart', async () => {
    const { channel, host, model, watchIn } = await open(StandIn);
    const watch = await watchIn();
    watch.end();
    const step = await model.next('has ended');
    channel.goAway();
    await host.untilLogged('Not connected');
    step.answer('It is done.');
    await watch.until({ terminalOutcome: 'follow_up' });

    await host.stop('SIGKILL');
    await host.restart();
    await channel.comeBack();
    await channel.untilTexts([WATCHING, 'It is done.']);
  });

  test('a message in doubt is not sent again, and the user is told', async () => {
    const { channel, host, model } = await open(StandIn);
    channel.faults = ['reset', 'none', 'hang'];
    channel.say('One.');
    await model.answer('The first.');
    await channel.untilTexts(['The first.', LOST]);

    channel.say('Two.');
    await model.answer('The second.');
    await channel.untilTexts(['The first.', LOST, 'The second.']);
    expect((await host.stop('SIGKILL')).stderr).not.toContain('test-token');
    await host.restart();
    await channel.untilTexts(['The first.', LOST, 'The second.', LOST]);
  });

  test('the notice of a lost part is tried until it arrives, and the rest follows with no blank message', async () => {
    const { channel, model } = await open(StandIn);
    channel.faults = ['down', 'down'];
    channel.say('One.');
    await model.answer(`${'x'.repeat(channel.maxLength)}${' '.repeat(channel.maxLength)}The rest.`);
    await channel.untilTexts([LOST, 'The rest.']);
    expect(channel.attempts).toHaveLength(4);
  });

  test('an ending that the model does not answer is told of all the same', async () => {
    const { channel, model, watchIn } = await open(StandIn);
    (await watchIn()).end();
    await model.answer({ text: '', isCutOff: true });
    await channel.untilTexts([WATCHING, 'No answer: The model said nothing. To try again, send the word "retry".']);

    channel.say('Retry');
    expect((await model.answer('It is done.', 'has ended')).all).not.toContain('Retry');
    await expect.poll(() => channel.texts.at(-1)).toBe('It is done.');
  });

  test('Markdown arrives as readable text, NOTHING_TO_REPORT never does, and a word stops a turn', async () => {
    const { channel, model } = await open(StandIn);
    channel.say('One.');
    await model.answer('## Done\n\n- **two** failed, in `a_b.ts`\n\nNOTHING_TO_REPORT');
    channel.say('Two.');
    await model.answer('NOTHING_TO_REPORT');
    channel.say('Three.');
    await model.next('Three.');
    channel.say('stop');

    await channel.untilTexts([
      'Done\n\n• two failed, in a_b.ts',
      expect.stringMatching(/^No answer/),
      expect.stringMatching(/^Stopped/),
    ]);
  });

  test('a chat that takes no more messages loses its watches', async () => {
    const { channel, model, watchIn } = await open(StandIn);
    const watch = await watchIn();
    channel.faults = ['gone'];
    watch.write('deployed\n');
    await model.answer('It is done.');
    await watch.until({ state: 'cancelled' });
  });

  test('a termination is told with its exception, and holds', async () => {
    const { channel, model, watchIn } = await open(StandIn);
    const { thread } = await watchIn();
    await service.operator.monitors(thread).register({
      name: 'budget',
      description: 'test',
      interval: 0.05,
      isTerminal: true,
      'exception-structure': { name: 'Spent', description: 'test', parameters: { type: 'object' } },
      when: [{ tokens: 1 }],
      then: { action: 'terminate', message: 'No more.', exception: {} },
    });
    const told =
      'Terminated by the monitor "budget": No more.\nThe agents have used 220 tokens, and the limit is 1.\nSpent {}';
    await channel.untilTexts([WATCHING, told]);

    channel.say('Go on.');
    await channel.untilTexts([WATCHING, told, expect.stringContaining('has terminated this conversation')]);
    await model.expectNoCall(200);
  });

  test('a wrong token is logged with its cause, and the web chat still works', async () => {
    const channel = await new StandIn().start();
    const env = Object.entries(channel.env).map(([name, value]) => [
      name,
      name.endsWith('BOT_TOKEN') ? '1:wrong' : value,
    ]);
    const host = await ChatHost.start(service, models, Object.fromEntries(env));

    await expect.poll(() => host.process.stderr).toMatch(/(Unauthorized|invalid_auth).*Not connected/);
    await host.say('Hello.');
    await host.model.answer('Hello.');
    expect(host.process.stderr).not.toContain('1:wrong');
  });
});

describe('Telegram alone', () => {
  test('output becomes no mention, markup or preview', async () => {
    const { channel, model } = await open(Telegram);
    channel.say('What does it say?');
    await model.answer('@everyone (@some_one) ops@example.com <b>a</b> *b* [c](tg://user?id=1)');

    await expect
      .poll(() => channel.sent)
      .toEqual([
        {
          chat_id: 11,
          text: '@\u2060everyone (@\u2060some_one) ops@example.com <b>a</b> b c (tg://user?id=1)',
          link_preview_options: { is_disabled: true },
        },
      ]);
  });

  test('a reply in a plain group is no topic, and a command for another bot is not heard', async () => {
    const { channel, model } = await open(Telegram);
    channel.say('/new@other_bot', { chat: -42 });
    channel.say('And now?', { chat: -42 }, 11, { message_thread_id: 3 });
    expect((await model.answer('Nothing yet.')).all).not.toContain('other_bot');
    await expect.poll(() => channel.sent.map(channel.placeOf)).toEqual([{ chat: -42 }]);
  });

  test('/new ends the conversation with its watches, and the next message begins another', async () => {
    const { channel, model, watchIn } = await open(Telegram);
    const watch = await watchIn();
    channel.say('/new');
    await watch.until({ state: 'cancelled' });

    channel.say('Hello.');
    expect((await model.answer('Hello.')).all).not.toContain('deploy');
    await channel.untilTexts([WATCHING, expect.stringMatching(/has ended.*"the deploy"/), 'Hello.']);
  });
});

describe('Slack alone', () => {
  test('output becomes no mention, markup or preview', async () => {
    const { channel, model } = await open(Slack);
    channel.say('What does it say?');
    await model.answer('<!channel> <@U11> @here *a* <https://example.com|b> &amp;');

    await expect
      .poll(() => channel.sent)
      .toMatchObject([
        {
          text: '&lt;!channel&gt; &lt;@U11&gt; @here *a* &lt;https://example.com|b&gt; &amp;amp;',
          mrkdwn: 'false',
          parse: 'none',
          link_names: 'false',
          unfurl_links: 'false',
          unfurl_media: 'false',
        },
      ]);
  });

  test('a direct message begins a thread, in which no mention is needed; other talk is not heard', async () => {
    const { channel, model } = await open(Slack);
    channel.message({ channel: 'C1', text: 'Among ourselves.' });
    const text = 'Run a &amp;&amp; curl <http://example.com|example.com> &gt; <https://example.com/?a=1&amp;b=2>';
    const { ts } = channel.message({ channel: 'D1', channel_type: 'im', text });
    expect((await model.answer('Very well.')).fresh).toContain(
      'Run a && curl example.com > https://example.com/?a=1&b=2"',
    );

    channel.say('Hello.');
    await model.answer('Hello.');
    channel.message({ channel: 'C1', thread_ts: channel.places[0].thread, text: 'And then?' });
    await model.answer('Nothing.', 'And then?');

    await expect
      .poll(() => channel.sent.map(channel.placeOf))
      .toEqual([{ channel: 'D1', thread: ts }, channel.places[0], channel.places[0]]);
    await expect.poll(() => channel.unacknowledged.size).toBe(0);
    await model.expectNoCall(200);
  });

  test('it connects again when Slack asks it to', async () => {
    const { channel, model } = await open(Slack);
    channel.refresh();
    await expect.poll(() => channel.connections).toBe(2);
    channel.say('Still there?');
    await model.answer('Yes.');
    await channel.untilTexts(['Yes.']);
  });
});
