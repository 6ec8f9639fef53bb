/*
 * Reads what the agent hosts and the commands recorded, and names each broken promise. It uses no code of the product.
 *
 *   deliveries  in the order that they came: { key, kind, body, at, answeredAt, refused }. `refused` was answered `busy`.
 *               A wake's lines are "1", "2", and so on. A directive quotes the numbered probes that set it off.
 *   starts      a line for each time that a command began: { tag, id, parent }. A durable one's parent is its keeper.
 *   watches     what was asked for: { tag, id, refused, durable, lines, exitCode, stays, stopped, askedAt, answeredAt }.
 *               If it is left to exit, it prints `lines` and gives `exitCode`. One that `stays` never exits.
 *   faults      { from, endedKeeper, machine }. The last two name the keeper that it ended, if any.
 *               One that set the clock has `clockShiftMs`, and `to`.
 *   gates       the answer to each call that a gate or a hold had to stop: { what, decision }
 *   exits       when each watcher's processes ended, by its machine
 *   projections each watch's last, by its id
 *   survivors   the pids of commands that still ran once every watch had ended, and of keepers, guards and roles that
 *               did once the roles were stopped
 *   stuck       whatever still waited, or did not answer, once the faults were over
 *   keys        all that Redis held after retention
 */

// What an idle fleet keeps, however much it has done.
const LASTING_KEYS = [
  /^wakeful:(meta:store|order|machines|generation:monitors|clock|machine:\w+)$/,
  /^wakeful:queue:(ticks|starts-\w+):(meta|id|events|marker|stalled-check)$/,
];

export function checkHistory(history) {
  const { deliveries, starts, watches, projections, survivors, stuck, keys, gates = [] } = history;
  const wakesOf = wakesByWatch(deliveries);
  const asked = new Map(watches.map((watch) => [watch.tag, watch]));
  const ids = new Set([
    ...watches.flatMap(({ id }) => id ?? []),
    ...starts.map(({ id }) => id),
    ...Object.keys(projections),
  ]);
  const linesOf = new Map(starts.map(({ tag, id }) => [id, asked.get(tag)?.lines]));
  const probes = deliveries
    .filter(({ kind, refused }) => kind !== 'wake' && !refused)
    .flatMap(({ body }) => body.message.match(/probe_\d+/g) ?? []);

  return [
    ...repeated(deliveries.map(({ key }) => key)).map((key) => defect('key_twice', key)),
    ...repeated(probes).map((probe) => defect('directive_twice', probe)),
    ...repeated(starts.map(({ tag }) => tag)).map((tag) => defect('started_twice', tag)),
    ...starts.filter(({ tag }) => asked.get(tag)?.refused).map(({ id }) => defect('refused_but_ran', id)),
    ...[...wakesOf].flatMap(([id, wakes]) => [...checkOrder(id, wakes), ...checkLines(id, wakes)]),
    ...[...ids].flatMap((id) => checkEnding(id, projections[id], wakesOf.get(id) ?? [], linesOf.get(id))),
    ...commandsIn(history).flatMap((command) => [...checkExitCode(command), ...checkDurable(command)]),
    ...watches.flatMap((asked) => checkNeverBegun(asked, history)),
    ...gates
      .filter(({ decision }) => decision !== 'deny')
      .map(({ what, decision }) => defect('guard_passed', what, decision)),
    ...survivors.map((pid) => defect('surviving_process', pid)),
    ...stuck.map((what) => defect('stuck_queue', what)),
    ...keys.filter((key) => !LASTING_KEYS.some((lasting) => lasting.test(key))).map((key) => defect('key_left', key)),
  ];
}

/** The durable watches that no fault of their keeper excuses, and of those the ones that a later watcher saw to the end. */
export function durableWatchesIn(history) {
  const spared = commandsIn(history).filter(({ isSpared }) => isSpared);
  const adopted = spared.filter(({ asked, projection: { machine, endedAt, countsIncomplete } }) => {
    const wasLiveAt = (at) => asked.answeredAt < at && at < Date.parse(endedAt);
    return !countsIncomplete && history.exits[machine].some(wasLiveAt);
  });
  return { spared, adopted };
}

function wakesByWatch(deliveries) {
  return Map.groupBy(
    deliveries.filter(({ kind }) => kind === 'wake'),
    ({ body }) => body.monitorId,
  );
}

/** All that is known of each command that began and has an ending. */
function commandsIn({ deliveries, starts, watches, projections, faults }) {
  const wakesOf = wakesByWatch(deliveries);
  const askedFor = new Map(watches.map((watch) => [watch.tag, watch]));

  return starts.flatMap(({ tag, id, parent }) => {
    const [asked, projection] = [askedFor.get(tag), projections[id]];
    if (!asked || !projection?.endedAt) return [];

    // A watch that is stopped has its `endedAt` at once, and needs its keeper until its terminal wake is made.
    const told = wakesOf.get(id)?.find(({ body }) => body.terminal);
    const toldAt = told?.at ?? Number.POSITIVE_INFINITY;
    const lostKeeper = faults.some(({ endedKeeper, from }) => endedKeeper === parent && from <= toldAt);
    return { tag, id, asked, projection, told: told?.body, isSpared: asked.durable && !lostKeeper };
  });
}

function checkExitCode({ id, asked, projection, told = projection }) {
  if (projection.state !== 'exited') return [];

  const wrong = [projection, told].find(({ exitCode }) => asked.stays || exitCode !== asked.exitCode);
  return wrong ? [defect('wrong_exit_code', id, `${wrong.exitCode} for ${asked.stays ? 'none' : asked.exitCode}`)] : [];
}

/** Whatever became of its watcher or of Redis, it ends as it would have with no faults, and every line is counted. */
function checkDurable({ id, asked, projection, told, isSpared }) {
  if (!isSpared) return [];

  const { state, counters } = projection;
  const expected = [asked.stays ? 'timed_out' : 'exited', asked.stopped && 'cancelled'];
  const isMiscounted = state === 'exited' && counters.linesObserved !== asked.lines;

  return [
    !expected.includes(state) && defect('durable_cut_short', id, `${state}: ${projection.error?.message}`),
    (projection.countsIncomplete || told?.countsIncomplete || isMiscounted) &&
      defect('durable_miscounted', id, `${counters.linesObserved} of ${asked.lines} lines were observed`),
  ].filter(Boolean);
}

/** Only a watcher that ends before it hands a start over, or the end of a keeper, may lose a durable start. */
function checkNeverBegun({ id, durable, askedAt }, { starts, projections, faults, exits }) {
  if (!durable || projections[id]?.state !== 'interrupted' || starts.some((start) => start.id === id)) return [];

  const { machine, error } = projections[id];
  const endedAt = realTimeOf(Date.parse(projections[id].endedAt), faults);
  const lostWatcher = exits[machine].some((at) => askedAt <= at && at <= endedAt);
  // A watcher that is frozen learns of its keeper's end only later.
  const lostKeeper = faults.some((fault) => fault.machine === machine && fault.from <= endedAt);
  return lostWatcher || lostKeeper ? [] : [defect('durable_cut_short', id, `it never began: ${error?.message}`)];
}

/** For a time that the service gave, perhaps while its clock was set back. */
function realTimeOf(time, faults) {
  const fits = ({ clockShiftMs: shift, from, to }) => shift < 0 && from <= time - shift && time - shift <= to;
  return time - (faults.find(fits)?.clockShiftMs ?? 0);
}

function defect(kind, subject, detail = '') {
  return { kind, subject, detail };
}

function repeated(values) {
  return [...Map.groupBy(values, (value) => value)].filter(([, all]) => all.length > 1).map(([value]) => value);
}

const taken = (wakes) => wakes.filter(({ refused }) => !refused);
const numbersIn = (wakes) => taken(wakes).flatMap(({ body }) => body.events.map(Number));

function checkOrder(id, wakes) {
  return wakes.slice(1).flatMap(({ body, at }, index) => {
    const before = wakes[index];
    const detail = `seq ${body.seq} after ${before.body.seq}`;
    if (body.seq <= before.body.seq || (before.body.terminal && !before.refused)) {
      return defect('out_of_order', id, detail);
    }

    // A wake that was given up is no longer awaited, and the next one says that its lines were dropped.
    const wasGivenUp = body.droppedLines - before.body.droppedLines >= before.body.events.length;
    return at < (before.answeredAt ?? Number.POSITIVE_INFINITY) && !wasGivenUp ? defect('overlap', id, detail) : [];
  });
}

function checkLines(id, wakes) {
  const defects = repeated(numbersIn(wakes)).map((line) => defect('line_twice', id, `line ${line}`));

  let last = 0;
  for (const { body } of taken(wakes).toSorted((left, right) => left.body.seq - right.body.seq)) {
    const numbers = body.events.map(Number);
    if (numbers.some((number, index) => number <= (numbers[index - 1] ?? last))) {
      defects.push(defect('out_of_order', id, `lines ${numbers} after ${last}`));
    }

    const missing = (numbers.at(-1) ?? last) - last - numbers.length;
    if (missing > body.droppedSinceLastWake) {
      defects.push(defect('silent_gap', id, `seq ${body.seq} reports ${body.droppedSinceLastWake} of ${missing}`));
    }
    last = numbers.at(-1) ?? last;
  }
  return defects;
}

function checkEnding(id, projection, wakes, linesIfExited) {
  if (!projection?.endedAt || !projection.terminalOutcome) return [defect('no_ending', id, projection?.state)];

  const { state, terminalOutcome, countsIncomplete, counters } = projection;
  const received = new Set(numbersIn(wakes)).size;
  const printed = state === 'exited' && !countsIncomplete ? linesIfExited : counters.linesObserved;
  const isTold = taken(wakes).some(({ body }) => body.terminal);

  return [
    terminalOutcome === 'follow_up' && !isTold && defect('no_ending', id, 'recorded as delivered, and never came'),
    counters.pendingLines > 0 && defect('stuck_queue', id, `${counters.pendingLines} lines are pending`),
    (printed - received > counters.droppedLines || counters.linesDelivered > received) &&
      defect('silent_gap', id, `${received} of ${printed} came, and the projection has ${JSON.stringify(counters)}`),
  ].filter(Boolean);
}
