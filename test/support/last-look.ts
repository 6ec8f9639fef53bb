import { say, step } from './events.ts';
import { calling } from './scripted-model.ts';

/** Gives a conversation a monitor that will inject in its last look. It asks a model, since a rule would act at once. */
export async function injectInLastLook(conversation, models, name) {
  const inject = calling(['inject_message', { message: 'Late.' }]);
  const model = models.model(({ prompt }) => (prompt.includes('farewell') ? inject : 'OK'));
  await conversation.report(step('Read'));
  await conversation.register({ name, model: model.name, body: 'Watch.', interval: 3_600 });
  await conversation.untilMonitor({ counters: { looks: 1, modelCalls: 1 } }, name);
  await conversation.report(say('farewell'), step('Read'));
}
