import type { Definition } from '../../../libs/shared/monitors/definition.ts';
import { type CheckedMonitors, checkMonitorsHere } from '../monitor-files/check-monitors.ts';
import { everyItem } from '../service/with-operator.ts';
import { answerOf, type Situation } from './situation.ts';

export interface MonitorsHere extends Omit<CheckedMonitors, 'valid'> {
  /** Those that a conversation in this folder would get. One with no path was registered through the API. */
  applying: { path?: string; definition: Definition; isPaused?: boolean }[];
  folders: string[];
}

export async function findMonitorsHere(situation: Situation): Promise<MonitorsHere> {
  const { valid, ...rest } = await checkMonitorsHere(situation.config);
  const answer = await answerOf(situation);
  const all = answer?.status.parts.redis.ok ? await everyItem((page) => answer.operator.monitors().list(page)) : [];
  const registered = all.filter(({ source }) => source === 'global');

  const inFiles = valid.filter(
    ({ overriddenBy, definition }) => !overriddenBy && !registered.some(({ name }) => name === definition.name),
  );
  return {
    ...rest,
    applying: [
      ...inFiles,
      ...registered.map((one) => ({ definition: one as Definition, isPaused: one.state === 'paused' })),
    ],
  };
}
