import { expect, test } from 'vitest';
import { addStarter, conversationOf } from '../support/agent-host.ts';
import { Place } from '../support/place.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';
import { ClaudeCode } from './claude-code.ts';

const WARM_UP_STEPS = 10;
const STEPS = 200;

const models = ModelServer.forThisFile();

// A step is the time from the model's answer with a Bash call to its next request. Two Claude Codes take turns.
test("what the plugin's hooks add to a tool step", { timeout: 600_000 }, async () => {
  const service = await Service.forThisTest();
  await addStarter(service.place, 'loop-guard');
  const sides = {
    without: { host: await new ClaudeCode(Place.forThisTest(), models).start({ install: false }), times: [] },
    with: { host: await new ClaudeCode(service.place, models).start(), times: [] },
  };

  for (const side of Object.values(sides)) {
    side.host.say('Go.');
    side.step = await side.host.model.next();
  }
  for (let count = -WARM_UP_STEPS; count < STEPS; count++) {
    for (const side of Object.values(sides)) {
      const answeredAt = performance.now();
      side.step.answer(side.host.shell(`echo ${count}`));
      side.step = await side.host.model.next();
      if (count >= 0) side.times.push(side.step.at - answeredAt);
    }
  }

  const client = await conversationOf(service);
  await expect
    .poll(async () => (await client.getTree()).totals)
    .toMatchObject({ toolCalls: WARM_UP_STEPS + STEPS, toolErrors: 0 });

  const rows = [50, 95, 99].map((percent) => {
    const at = ({ times }) => Math.round(times.toSorted((left, right) => left - right)[(STEPS * percent) / 100 - 1]);
    return [
      `p${percent} in ms`,
      { without: at(sides.without), with: at(sides.with), added: at(sides.with) - at(sides.without) },
    ];
  });
  console.table(Object.fromEntries(rows));
});
