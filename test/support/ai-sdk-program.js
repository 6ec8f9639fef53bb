// An agent as a user of the AI SDK would write it, which takes its prompts on stdin.
import { execFile } from 'node:child_process';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { ToolLoopAgent, tool } from 'ai';
import { connect, subAgent } from 'wakeful/ai-sdk';
import { z } from 'zod';

const [baseURL, modelId] = process.argv.slice(2);
const model = createOpenAICompatible({ name: 'local', baseURL })(modelId);
const print = (line) => console.log(JSON.stringify(line));

const bash = tool({
  inputSchema: z.object({ command: z.string() }),
  execute: async ({ command }) => (await promisify(execFile)('bash', ['-c', command])).stdout,
});

const helper = subAgent(new ToolLoopAgent({ id: 'helper', model, instructions: 'Help.', tools: { bash } }));
const delegate = tool({
  inputSchema: z.object({ task: z.string() }),
  execute: async ({ task }) => (await helper.generate({ prompt: task })).text,
});

const agent = new ToolLoopAgent({ model, instructions: 'Work.', tools: { bash, delegate } });
const show = ({ result, ...turn }) => print({ turn, history: chat.history });
const chat = await connect(agent, { onTurn: show, onNotice: (notice) => print({ notice }) });

process.on('SIGTERM', () => chat.close().then(() => process.exit()));
for await (const line of createInterface({ input: process.stdin })) {
  chat.send(JSON.parse(line)).then(show, (error) => print({ error: error.message }));
}
await chat.close();
