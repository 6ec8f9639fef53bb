import type { NotifyPlace } from '../../../libs/shared/config/notify-schema.ts';
import { fingerprintOfSenders, type Sender, sendersOf } from '../../wake-worker/notify/senders.ts';
import { type Finding, fault, note, ok } from './finding.ts';
import { edit, elsewhere, RESTART } from './fixes.ts';
import type { MonitorsHere } from './monitors-here.ts';
import { setVariable } from './service-variables.ts';
import { answerOf, type Situation } from './situation.ts';

const UNTRIED = 'Nothing was sent: "wakeful notify --test" does that.';

export async function checkNotify(situation: Situation, { applying }: MonitorsHere): Promise<Finding[]> {
  const { config, configFile, nextEnv, target, isElsewhere, unreadable } = situation;
  const status = (await answerOf(situation))?.status;
  const isLive = status?.parts.redis.ok === true;
  if (!isLive && (target || isElsewhere || unreadable.config)) return [note('The places are not known.')];

  const live = status?.parts.notify;
  const senders = isElsewhere ? [] : sendersOf(config, nextEnv);
  if (isLive ? !live && senders.length === 0 : senders.length === 0) {
    const text = 'No place is set, such as "notify": [{"type": "desktop"}]';
    const fix = isElsewhere ? elsewhere(edit('config.json')) : edit(configFile);
    const needing = applying.filter(needsPerson).map(({ definition }) => definition.name);
    return [
      needing.length > 0 ? fault(`${text}, so nobody hears of ${needing.join(' or ')}.`, fix) : note(`${text}.`, fix),
    ];
  }
  if (live?.ok) return [ok(`The service has ${live.detail}. ${UNTRIED}`)];
  if (live && isElsewhere) return [fault(live.detail, elsewhere('wakeful notify --test'))];

  const missing = senders.flatMap((sender) =>
    sender.problem ? fault(`${sender.name}: ${sender.problem}.`, fixFor(situation, sender)) : [],
  );
  if (missing.length > 0) return missing;
  if (!isLive) return [ok(`${senders.map(({ name }) => name).join('; ')}. ${UNTRIED}`)];

  const isSame = live?.fingerprint === fingerprintOfSenders(senders);
  return [fault(live?.detail ?? 'The running service has no places.', isSame ? edit(configFile) : RESTART)];
}

function needsPerson({ definition: { enabled, shadow, then } }: MonitorsHere['applying'][number]): boolean {
  return enabled && !shadow && [then ?? []].flat().some(({ action }) => action === 'notify' || action === 'hold');
}

function fixFor(situation: Situation, { key }: Sender): string {
  const place: NotifyPlace = JSON.parse(key);
  return place.type === 'slack' ? setVariable(situation, place.urlEnv) : edit(situation.configFile);
}
