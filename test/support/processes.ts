import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';

// These read /proc by themselves, so that a fault in the product's process table cannot hide an orphan.

const EXITING_OR_KERNEL_THREAD = 0x4 | 0x20_0000;
const EXECS_IN_A_ROW = 3;

function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

/** Whether it has a program, once any exec is over. See `flags` and `startcode` in proc_pid_stat(5). */
function waitForProgram(pid) {
  for (;;) {
    const stat = procFile(pid, 'stat');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (stat === '' || Number(fields[6]) & EXITING_OR_KERNEL_THREAD) return false;
    if (fields[23] !== '0') return true;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2);
  }
}

/** `cmdline` and `environ` read as empty in the middle of an exec, which would hide a live process. */
function programFile(pid, name) {
  let text = procFile(pid, name);
  for (let execs = 0; text === '' && execs < EXECS_IN_A_ROW && waitForProgram(pid); execs++) text = procFile(pid, name);
  return text;
}

function status(pid, field) {
  return new RegExp(`^${field}:\\s*(\\w+)`, 'm').exec(procFile(pid, 'status'))?.[1];
}

function livePids() {
  return readdirSync('/proc').map(Number).filter(isAlive);
}

export function isAlive(pid) {
  return pid > 0 && !['Z', 'X', undefined].includes(status(pid, 'State'));
}

export function isStopped(pid) {
  return status(pid, 'State') === 'T';
}

export function residentMiB(pid) {
  return Number(status(pid, 'VmRSS')) / 1_024;
}

export function descendantsOf(pid) {
  const children = livePids().filter((other) => Number(status(other, 'PPid')) === pid);
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}

export function descendantNamed(pid, pattern) {
  return descendantsOf(pid).find((child) => pattern.test(programFile(child, 'cmdline')));
}

/** The live processes whose command line has this text. */
export function processesNamed(text) {
  return livePids().filter((pid) => programFile(pid, 'cmdline').includes(text));
}

/** The live processes that these watches started, whatever their parent is now. */
export function processesOf(...watchIds) {
  const watchIdOf = (pid) => /WAKEFUL_MONITOR_ID=(\w+)/.exec(programFile(pid, 'environ'))?.[1];
  return livePids().filter((pid) => watchIds.includes(watchIdOf(pid)));
}

export function untilGone(pids, timeout = 20_000) {
  expect(pids.length).toBeGreaterThan(0);
  return expect.poll(() => pids.filter(isAlive), { timeout }).toEqual([]);
}
