import type { Server } from '@modelcontextprotocol/server';

// As near to for ever as a timer goes: 23 days.
const TIMEOUT_MS = 2_000_000_000;
const RUN = 'Run it';

/**
 * A hook of Codex's cannot ask, but its server can show a form. The form has a choice to make because Codex, under full
 * access, accepts an empty one by itself.
 */
export function confirmWith(server: Server): (message: string, signal: AbortSignal) => Promise<boolean> {
  const answer = { type: 'string' as const, title: 'Wakeful asks', enum: ['Do not run it', RUN] };
  const requestedSchema = { type: 'object' as const, properties: { answer }, required: ['answer'] };

  return async (message, signal) => {
    const { action, content } = await server.elicitInput({ message, requestedSchema }, { signal, timeout: TIMEOUT_MS });
    return action === 'accept' && content?.answer === RUN;
  };
}
