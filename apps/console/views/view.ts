import type { Overview } from '../../../libs/shared/contract/console.ts';
import type { Child } from '../dom.ts';

/** Reads what it needs, and gives its content. It is called again for each update. */
export type View = (
  query: Record<string, string | undefined>,
  overview: Overview,
) => Promise<{ title: string; content: Child; updateMs?: number }>;
