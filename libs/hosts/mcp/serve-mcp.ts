import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { HostedConversation, type ToolResult } from '../core/index.ts';
import { labelOf } from '../core/label.ts';
import { refused } from '../core/watch-tools.ts';
import { asMcpTool, type Request, serveTools } from './tool-server.ts';
import { DEFAULT_WAIT_MS, MAX_WAIT_MS, MONITOR_ADDENDUM, WAIT_TOOL } from './wait-tool.ts';

const PROGRESS_EVERY_MS = 10_000;
// A client kills a server that is slow to leave.
const FLUSH_MS = 200;

/** `wakeful mcp`: one conversation for as long as the client stays. The same `name` resumes it. Gives what ends it. */
export function serveMcp(version: string, name?: string): () => Promise<void> {
  // A client numbers its requests afresh when it resumes a session, and none of those repeats an earlier one.
  const run = randomUUID();
  const news = new EventEmitter().setMaxListeners(0);

  const conversation = new HostedConversation({
    id: `mcp-${name ?? run}`,
    allTools: true,
    // MCP shows a server nothing of the agent and its other tools, so gates can only judge a watch's start and input.
    settings: { channel: 'mcp', label: labelOf(process.cwd(), name), gatesOnly: true, attended: false },
    onGuards: (line) => console.error(`${line} Over MCP they see only the commands given to Monitor and MonitorInput.`),
    onMail: () => news.emit('news'),
    onWatches: () => news.emit('news'),
    onTools: () => server.toolsChanged(),
  });

  const server = serveTools({
    version,
    async list() {
      await conversation.ready;
      const tools = conversation.tools.map((tool) =>
        asMcpTool(tool.name === 'Monitor' ? { ...tool, description: tool.description + MONITOR_ADDENDUM } : tool),
      );
      return tools.length > 0 ? [...tools, WAIT_TOOL] : [];
    },
    async call(name, input, request) {
      if (name === 'MonitorWait') return wait(conversation, news, input, request);

      // No wake starts a turn here, so count every call as the user's. That resets the chain depth.
      conversation.root.beginTurn('');
      return conversation.root.callTool({ name, input, callId: `${run}-${request.id}` });
    },
  });

  return async () => {
    const notice = conversation.leavingNotice;
    if (notice) console.error(`${notice}\nThis session is: wakeful mcp --session ${name}`);
    await Promise.all([server.close(), conversation.close({ flushMs: FLUSH_MS })]);
  };
}

async function wait(
  conversation: HostedConversation,
  news: EventEmitter,
  { timeout_ms: timeoutMs = DEFAULT_WAIT_MS, ...unknown }: Record<string, unknown>,
  request: Request,
): Promise<ToolResult> {
  const [extra] = Object.keys(unknown);
  if (extra !== undefined) return refused(`MonitorWait has no argument ${JSON.stringify(extra)}, only timeout_ms.`);
  if (typeof timeoutMs !== 'number' || !Number.isInteger(timeoutMs) || timeoutMs < 0 || timeoutMs > MAX_WAIT_MS) {
    return refused(`timeout_ms must be a whole number from 0 to ${MAX_WAIT_MS}.`);
  }

  const { root } = conversation;
  const over = new AbortController();
  const timers = [setTimeout(() => over.abort(), timeoutMs), keepAlive(request)];
  request.signal.addEventListener('abort', () => over.abort());

  while (!root.hasMail && conversation.isWaiting && !over.signal.aborted) {
    await Promise.allSettled([once(news, 'news', { signal: over.signal })]);
  }
  for (const timer of timers) clearTimeout(timer);

  // The answer to a cancelled call goes nowhere, so the mail is left for the next.
  const handover = request.signal.aborted ? undefined : (root.take() ?? root.takeNote());
  if (handover) root.confirm(handover.id);

  const nothing = conversation.isWaiting
    ? `Nothing came in ${timeoutMs} ms. The watches go on: call MonitorWait again.`
    : 'No watch is running, so there is nothing to wait for.';
  return { text: handover?.text ?? nothing, isError: false };
}

/** For a client whose timeout starts again at each sign of progress. */
function keepAlive({ _meta, notify }: Request): NodeJS.Timeout | undefined {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;

  let progress = 0;
  return setInterval(() => {
    void Promise.allSettled([
      notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress } }),
    ]);
  }, PROGRESS_EVERY_MS);
}
