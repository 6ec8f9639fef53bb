const LONGEST_CYCLE = 5;

/** One call with its result. */
export interface Step {
  tool: string;
  print: string;
  isError: boolean;
}

/** What an agent's latest steps have in common, in constant space. */
export interface Streaks {
  steps: number;
  /** Newest first. */
  latest: Step[];
  /** At index n - 1, how many steps in a row have equalled the one n before them. */
  echoes: number[];
  errors: number;
}

export interface Repetition {
  /** The step that it began with. It is the same for as long as the repetition goes on. */
  firstStep: number;
  times: number;
  tools: string[];
}

export function noStreaks(steps = 0): Streaks {
  return { steps, latest: [], echoes: [], errors: 0 };
}

export function afterStep(streaks: Streaks, step: Step): Streaks {
  return {
    steps: streaks.steps + 1,
    latest: [step, ...streaks.latest].slice(0, LONGEST_CYCLE),
    echoes: streaks.latest.map(({ print }, index) => (print === step.print ? (streaks.echoes[index] ?? 0) + 1 : 0)),
    errors: step.isError ? streaks.errors + 1 : 0,
  };
}

/** The shortest cycle of steps that has just gone round at least this many times. */
export function repetition({ steps, latest, echoes }: Streaks, atLeast: number): Repetition | undefined {
  for (const [index, echoed] of echoes.entries()) {
    const length = index + 1;
    const times = Math.floor(echoed / length) + 1;
    if (times < atLeast) continue;

    const tools = latest.slice(0, length).map(({ tool }) => tool);
    return { firstStep: steps - echoed - length, times, tools: tools.reverse() };
  }
  return undefined;
}
