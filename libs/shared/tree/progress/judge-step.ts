// How much one step suggests that an agent gets nowhere. docs/evaluations.md says how the weights were chosen.

import { hashOf, likeness } from './sketch.ts';
import type { Digest, Step } from './step.ts';

/** A step is compared with this many for likeness, and with this many for equality, which bounds a cycle's length. */
const RECENT_STEPS = 16;
const SEEN_STEPS = 128;

const WEIGHTS = { repeat: 1, same_failure: 0.5, like_failure: 0.5, retry: 0.5, like_reply: 0.75 };
const FOR_EACH_FURTHER_TIME = 0.5;
const MOST_FURTHER_TIMES = 3;
const FOR_THE_SAME_WORDS = 0.75;
const DOUBT = 0.25;

const ALIKE = 0.6;

export type Waste = keyof typeof WEIGHTS;

/** A doubt is a step that healthy work has too: a new failure, or a second look at something. */
export type Verdict =
  { is: 'progress' } | { is: 'doubt'; weight: number } | { is: 'waste'; weight: number; waste: Waste; times: number };

/** Its lists are newest first. */
export interface History {
  recent: Step[];
  seen: number[];
  /** How many steps have followed the last new one that succeeded, and the last such that wrote a file. */
  sinceNew: number;
  sinceWrite: number;
}

export function noHistory(): History {
  return { recent: [], seen: [], sinceNew: 0, sinceWrite: SEEN_STEPS };
}

export function withStep({ recent, seen, sinceNew, sinceWrite }: History, step: Step): History {
  const hash = hashOfStep(step);
  const isNew = step.tool !== undefined && !step.failed && !seen.includes(hash);
  return {
    recent: [step, ...recent].slice(0, RECENT_STEPS),
    seen: [hash, ...seen].slice(0, SEEN_STEPS),
    sinceNew: isNew ? 0 : sinceNew + 1,
    sinceWrite: isNew && step.writes ? 0 : sinceWrite + 1,
  };
}

export function judgeStep(history: History, step: Step): Verdict {
  const hash = hashOfStep(step);
  const lastSeen = history.seen.indexOf(hash);
  const earlier = history.seen.filter((seen) => seen === hash).length;

  const kind = lastSeen === -1 ? kindOfNew(history, step) : kindOfRepeat(history, step, lastSeen);
  if (kind === 'progress') return { is: kind };
  if (kind === 'doubt') return { is: kind, weight: DOUBT };

  const further = Math.min(Math.max(0, earlier - 1), MOST_FURTHER_TIMES);
  const hasSameWords = history.recent.some(({ words }) => areAlike(words, step.words, ALIKE));
  const weight = WEIGHTS[kind] + further * FOR_EACH_FURTHER_TIME + (hasSameWords ? FOR_THE_SAME_WORDS : 0);
  return { is: 'waste', weight, waste: kind, times: earlier + 1 };
}

type Kind = Waste | 'progress' | 'doubt';

function kindOfRepeat({ sinceNew, sinceWrite }: History, step: Step, lastSeen: number): Kind {
  if (sinceNew >= lastSeen) return 'repeat';
  if (step.failed) return 'same_failure';
  // Tests that pass after each edit.
  return sinceWrite < lastSeen ? 'progress' : 'doubt';
}

function kindOfNew({ recent, sinceNew, sinceWrite }: History, step: Step): Kind {
  const isLike = (other: Step, inputs: number, outputs: number): boolean =>
    areAlike(other.input, step.input, inputs) && areAlike(other.output, step.output, outputs);

  if (step.tool === undefined) {
    const lastLike = recent.findIndex((other) => other.tool === undefined && isLike(other, ALIKE, ALIKE));
    return lastLike !== -1 && sinceNew >= lastLike ? 'like_reply' : 'progress';
  }

  const isSameCall = ({ input }: Step): boolean => input.hash === step.input.hash;
  const hasNumberMoved = recent.some((other) => isSameCall(other) && other.shape === step.shape);
  const hasEditChangedIt = sinceWrite < recent.findIndex(isSameCall);
  if (hasNumberMoved || hasEditChangedIt) return 'progress';

  if (step.isSilent || (step.failed && step.isInBatch)) return 'doubt';
  if (step.failed) return recent.some((other) => other.failed && isLike(other, 0, ALIKE)) ? 'like_failure' : 'doubt';
  const isRetry = !step.writes && step.words?.isRetrying && recent.some((other) => isLike(other, 0.4, 0.7));
  return isRetry ? 'retry' : 'progress';
}

function areAlike(left: Digest | undefined, right: Digest | undefined, atLeast: number): boolean {
  return left !== undefined && right !== undefined && likeness(left.sketch, right.sketch) >= atLeast;
}

function hashOfStep({ input, output }: Step): number {
  return hashOf(`${input.hash} ${output.hash}`);
}
