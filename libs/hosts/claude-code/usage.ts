import type { Activity } from '../core/index.ts';

type Count = number | null | undefined;

export interface CountedMessage {
  id?: string | undefined;
  usage?:
    | {
        input_tokens?: Count;
        cache_creation_input_tokens?: Count;
        cache_read_input_tokens?: Count;
        output_tokens?: Count;
      }
    | null
    | undefined;
}

const MAX_REMEMBERED = 10_000;

/** A transcript writes a message as several lines, each with its usage so far. This gives what each line adds. */
export class UsageCounter {
  readonly #counted = new Map<string, { inputTokens: number; outputTokens: number }>();

  add({ id, usage }: CountedMessage): Activity[] {
    if (!usage) return [];

    const before = this.#counted.get(id ?? '') ?? { inputTokens: 0, outputTokens: 0 };
    const read =
      (usage.input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0);
    const inputTokens = Math.max(0, read - before.inputTokens);
    const outputTokens = Math.max(0, (usage.output_tokens ?? 0) - before.outputTokens);

    if (id) {
      this.#counted.set(id, {
        inputTokens: before.inputTokens + inputTokens,
        outputTokens: before.outputTokens + outputTokens,
      });
    }
    if (this.#counted.size > MAX_REMEMBERED) this.#counted.delete(this.#counted.keys().next().value ?? '');
    return inputTokens + outputTokens > 0 ? [{ type: 'usage', inputTokens, outputTokens }] : [];
  }
}
