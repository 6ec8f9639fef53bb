import { RE2JS } from 're2js';
import type { LinePatterns } from '../../../libs/shared/contract/line-patterns.ts';
import { visibleText } from '../../../libs/shared/text/escapes.ts';

/** `last` is the line that ends the watch. */
export type Verdict = 'keep' | 'skip' | 'last';

/** Judges lines that are already redacted, so that no pattern can be used to spell out a secret. */
export class LineFilter {
  readonly #match: RE2JS[];
  readonly #ignore: RE2JS[];
  readonly #until: RE2JS[];

  constructor({ match = [], ignore = [], until }: LinePatterns) {
    const compile = (patterns: string[]): RE2JS[] => patterns.map((pattern) => RE2JS.compile(pattern));
    this.#match = compile(match);
    this.#ignore = compile(ignore);
    this.#until = compile(until === undefined ? [] : [until]);
  }

  /** It also skips lines that nobody has thought of. */
  get isSelective(): boolean {
    return this.#match.length > 0;
  }

  get hasPatterns(): boolean {
    return this.#match.length + this.#ignore.length + this.#until.length > 0;
  }

  judge(line: string): Verdict {
    if (!this.hasPatterns) return 'keep';

    const shown = visibleText(line);
    const isIn = (pattern: RE2JS): boolean => pattern.test(shown);
    if (this.#until.some(isIn)) return 'last';

    const isWanted = this.#match.length === 0 || this.#match.some(isIn);
    return isWanted && !this.#ignore.some(isIn) ? 'keep' : 'skip';
  }
}
