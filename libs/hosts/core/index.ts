export type { FindService, Service } from './find-service.ts';
export type { Activity, Handover, HostedAgent, SubAgentOptions, TakeOptions } from './hosted-agent.ts';
export { type CloseOptions, HostedConversation, type HostOptions } from './hosted-conversation.ts';
export type { ToolCall, ToolResult } from './watch-tools.ts';
