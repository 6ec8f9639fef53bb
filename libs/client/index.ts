export type { InputReceipt, InputRequest, UpdateReceipt, UpdateRequest } from '../shared/contract/change-tools.ts';
export type { ConsoleLink, Moment, Overview } from '../shared/contract/console.ts';
export type {
  Conversation,
  ConversationSettings,
  Hold,
  OpenedConversation,
  Resumed,
  ResumedWatch,
  Standing,
  TerminationResult,
} from '../shared/contract/conversations.ts';
export type {
  Delivery,
  Directive,
  Notice,
  Outcome,
  Receipt,
  ReceiptResult,
  Wake,
} from '../shared/contract/deliveries.ts';
export { describeEnding } from '../shared/contract/describe-ending.ts';
export type { TreeEvent } from '../shared/contract/events.ts';
export type { Page } from '../shared/contract/fields.ts';
export type { GateAnswer, GateRequest, Guards } from '../shared/contract/gates.ts';
export type { Summary } from '../shared/contract/history.ts';
export type { HostSandbox } from '../shared/contract/host-sandbox.ts';
export type { Machine, Status } from '../shared/contract/machines.ts';
export type { Monitor, MonitorAction, MonitorChange, MonitorDefinition } from '../shared/contract/monitors.ts';
export { NOTHING_TO_REPORT } from '../shared/contract/nothing-to-report.ts';
export type { Output, OutputQuery } from '../shared/contract/output.ts';
export type { ToolAnswer } from '../shared/contract/read-tools.ts';
export type { MonitorArguments, Tool, ToolList } from '../shared/contract/tools.ts';
export type { Snapshot } from '../shared/contract/tree.ts';
export type { StartReceipt, StartRequest, StopReceipt, Watch } from '../shared/contract/watches.ts';
export {
  ConversationClient,
  type GuardsOptions,
  type StartOptions,
  type StopOptions,
  type TakeOptions,
  type ToolsOptions,
} from './conversation-client.ts';
export { type EndOptions, HostClient, type OpenOptions } from './host-client.ts';
export { OperatorClient } from './operator-client.ts';
export { type CallOptions, type ClientOptions, type PageOptions, WakefulError } from './transport.ts';
export type { TreeMonitors } from './tree-monitors.ts';
