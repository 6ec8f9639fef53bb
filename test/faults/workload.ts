import { setTimeout as sleep } from 'node:timers/promises';

// A request that was given up could reach a starved API after its repeat, and rightly start a command or lift a hold.
const PATIENT = { timeoutMs: 100_000 };

/** It notes that it began and under which parent, and prints numbers. One that stays also has a child that ignores TERM. */
function commandFor({ tag, lines, stays, exitCode = 0, waitsFor }) {
  return [
    // Its own parent only waits for it. The parent of that is the watcher, or the keeper.
    `read -r _ _ _ parent _ < /proc/$PPID/stat; echo ${tag} $WAKEFUL_MONITOR_ID $parent >> starts`,
    stays ? '(trap "" TERM; exec sleep 9999) &' : '',
    // `read` waits on a pipe that nobody writes to. A `sleep` for each line would cost more than the service does.
    `exec 3<> silence; for ((n = 1; n <= ${lines}; n++)); do echo $n; read -t 0.4 -u 3; done`,
    waitsFor ? `until [ -e ${waitsFor} ]; do read -t 0.4 -u 3; done` : '',
    `wait; exit ${exitCode}`,
  ].join('\n');
}

/** One for each time that a command has begun. */
export function readStarts(place) {
  const lines = place.read('starts').matchAll(/(\S+) (\S+) (\d+)\n/g);
  return [...lines].map(([, tag, id, parent]) => ({ tag, id, parent: Number(parent) }));
}

/** Gives the watch as the history records it. A start with an unknown outcome is repeated under the same key. */
export async function startWatch(host, plan) {
  const { tag, timeoutMs, durable, args } = plan;
  const body = { command: commandFor(plan), description: tag, timeout_ms: timeoutMs, durable, ...args };
  const askedAt = Date.now();
  const answer = await host.requestUntilAnswered('POST', '/v1/watches', {
    body,
    headers: { 'idempotency-key': tag },
    ...PATIENT,
  });
  return { ...plan, id: answer.body.monitor_id, refused: answer.body.error?.code, askedAt, answeredAt: Date.now() };
}

/** Keeps one watch running, then another, and so on. They exit, time out or are stopped, unless a fault ends them. */
export async function keepWatching({ host, name, random, watches, signal }) {
  for (let count = 1; !signal.aborted; count++) {
    const ending = random.pick(['exits', 'exits', 'times out', 'is stopped']);
    const [lines, lifeMs] = [random.between(5, 60), random.between(2_000, 20_000)];
    const plan = {
      tag: `${name}-${count}`,
      durable: random.pick([true, undefined]),
      lines,
      exitCode: random.between(0, 5),
      stays: ending !== 'exits',
      timeoutMs: ending === 'times out' ? lifeMs : 300_000,
    };

    const watch = await startWatch(host, plan);
    watches.push(watch);
    if (watch.refused) await sleep(500);
    else await untilEnded(host, watch, ending === 'is stopped' ? performance.now() + lifeMs : undefined, signal);
  }
}

async function untilEnded(host, watch, stopAt, signal) {
  const path = `/v1/watches/${watch.id}`;
  while ((await host.requestUntilAnswered('GET', path)).body.endedAt === null) {
    watch.stopped = signal.aborted || performance.now() > stopAt;
    if (watch.stopped) await host.requestUntilAnswered('DELETE', path);
    else await sleep(1_000);
  }
}

let probes = 0;

/** Reports a tool call that the conversation's monitor answers with a directive. Gives the tool's name. */
export async function probe(host) {
  const tool = `probe_${++probes}`;
  const events = [{ type: 'tool_call', id: tool, callId: tool, tool, input: {} }];
  await host.requestUntilAnswered('POST', '/v1/events', { body: { events } });
  return tool;
}

export async function keepProbing(host, signal) {
  while (!signal.aborted) await Promise.all([probe(host), sleep(1_500)]);
}

/** Tries what a gate must deny, as a call and as a watch. Now and then it is held, tries a harmless call, and is released. */
export async function keepTryingGates({ host, random, history, signal }) {
  const ask = async (what, command) => {
    const body = { before: 'tool', callId: crypto.randomUUID(), tool: 'Bash', input: { command } };
    const answer = (await host.requestUntilAnswered('POST', '/v1/gate', { body, ...PATIENT })).body;
    history.gates.push({ what: `${what} of ${host.name}`, kind: what, decision: answer.decision ?? answer.error.code });
  };

  for (let count = 1; !signal.aborted; count++) {
    await ask('a denied call', 'must-deny');
    const watch = await startWatch(host, { tag: `must-deny-${host.name}-${count}`, lines: 0, timeoutMs: 60_000 });
    history.watches.push(watch);
    history.gates.push({ what: watch.tag, kind: 'a denied watch', decision: watch.refused ? 'deny' : 'pass' });

    await sleep(random.between(2_000, 6_000));
    if (count % 6 !== 2) continue;

    await ask('a call that holds', `must-hold ${count}`);
    await sleep(random.between(0, 3_000));
    await ask('a call while held', 'true');
    await host.release(PATIENT);
  }
}
