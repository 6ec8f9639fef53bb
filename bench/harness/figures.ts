import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const TICK_MS = 10;

export function quantile(values, share) {
  return values.toSorted((left, right) => left - right)[Math.ceil(share * values.length) - 1];
}

function cpuMs(pids) {
  const ticks = pids.flatMap((pid) =>
    readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13),
  );
  return TICK_MS * ticks.reduce((sum, one) => sum + Number(one), 0);
}

/** The sum of one field of a file in /proc over these processes. */
export function procSum(pids, file, field) {
  const read = (pid) => new RegExp(`^${field}: +(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))[1];
  return pids.reduce((sum, pid) => sum + Number(read(pid)), 0);
}

/** The percentage of one core that these processes use meanwhile. Their children are not counted. */
export async function cpuDuring(pids, work) {
  const [before, began] = [cpuMs(pids), performance.now()];
  await work();
  return (100 * (cpuMs(pids) - before)) / (performance.now() - began);
}

/** A command that prints the time and a count at an interval, and starts no process to wait. */
export function ticking(everyMs, firstAfterMs = 0) {
  const wait = (ms) => `read -t ${(ms + 0.001) / 1_000} -u 3`;
  return `exec 3<> silence; ${wait(firstAfterMs)}; while :; do echo $EPOCHREALTIME $((++n)); ${wait(everyMs)}; done`;
}

export async function inParallel(count, concurrency, step) {
  let next = 0;
  const worker = async () => {
    while (next < count) await step(next++);
  };
  await Promise.all(Array.from({ length: concurrency }, worker));
}

/** What reaches the receiver in a window, after a warm-up. Lost lines are counted over both. */
export async function observe({ collect, pids }, seconds, warmUpSeconds = 3) {
  await sleep(1_000 * warmUpSeconds);
  const before = await collect();
  const cpu = await cpuDuring(pids, () => sleep(1_000 * seconds));
  const { timed, bulk } = await collect();

  return {
    p50: quantile(timed.latencies, 0.5),
    p99: quantile(timed.latencies, 0.99),
    wakesPerSecond: timed.wakes / seconds,
    lost: timed.missing + (before.timed?.missing ?? 0),
    cpu,
    ...(bulk && { bulkPerSecond: bulk.lines / seconds, bulkDroppedPerSecond: bulk.reported / seconds }),
  };
}

/** Prints rows, and Wakeful's figures as multiples of each baseline's. */
export function report(title, rows) {
  const ratios = ['floor', 'queue']
    .filter((name) => rows[name] && rows.wakeful)
    .map((name) => [`wakeful / ${name}`, mapValues(rows.wakeful, (value, key) => value / rows[name][key])]);

  console.log(title);
  const round = (value) => (Number.isFinite(value) ? Number(value.toPrecision(4)) : '');
  console.table(mapValues({ ...rows, ...Object.fromEntries(ratios) }, (row) => mapValues(row, round)));
}

function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

export function medianMs(times, work) {
  const timed = () => {
    const began = performance.now();
    work();
    return performance.now() - began;
  };
  return quantile(Array.from({ length: times }, timed), 0.5);
}
