export type { AwaitedWatch } from './agent-message.ts';
export { type FindService, type LocalServiceOptions, localService, type Service } from './find-service.ts';
export type { Activity, Handover, HostedAgent, SubAgentOptions, TakeOptions } from './hosted-agent.ts';
export { HostedConversation, type Totals } from './hosted-conversation.ts';
export type { CloseOptions, HostOptions } from './options.ts';
export type { ToolCall, ToolResult } from './watch-tools.ts';
export type { WebhookRequest } from './webhooks.ts';
