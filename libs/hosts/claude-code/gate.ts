import type { Launch } from './launch.ts';
import { readSettings } from './settings.ts';
import { judge, type Rules, reasonToWithhold, type Verdict } from './shell-rules.ts';

/** Decides on watches by Claude Code's settings as they are now, since it reloads them too. */
export class Gate {
  readonly #launch: Launch;
  readonly #project: string;
  /** An agent of a custom type may have been given no Bash, and nothing says so. */
  readonly #typesWithBash = new Set(['', 'general-purpose']);

  constructor(launch: Launch, project: string) {
    this.#launch = launch;
    this.#project = project;
  }

  /** Why there can be no watches, if there cannot. */
  withheld(): string | undefined {
    try {
      return reasonToWithhold(this.#rules());
    } catch (error) {
      return (error as Error).message;
    }
  }

  /** For a call that Bash took. */
  noteBash(agentType: string): void {
    this.#typesWithBash.add(agentType);
  }

  judge(command: string, agentType: string): Verdict | undefined {
    const withheld = this.withheld();
    if (withheld) return { decision: 'deny', reason: `Watches are off: ${withheld}.` };

    if (!this.#typesWithBash.has(agentType)) {
      return {
        decision: 'deny',
        reason: 'Only an agent that has Bash may start a watch. If you have it, use it once first.',
      };
    }
    return judge(command, this.#rules());
  }

  #rules(): Rules {
    return { launch: this.#launch, settings: readSettings(this.#launch, this.#project), env: process.env };
  }
}
