import type { ConsoleLink, Moment, Overview } from '../shared/contract/console.ts';
import type { Conversation } from '../shared/contract/conversations.ts';
import type { Page } from '../shared/contract/fields.ts';
import type { Summary } from '../shared/contract/history.ts';
import type { Machine, Status } from '../shared/contract/machines.ts';
import type { Snapshot } from '../shared/contract/tree.ts';
import type { StopReceipt, Watch } from '../shared/contract/watches.ts';
import type { StopOptions } from './conversation-client.ts';
import { type CallOptions, type ClientOptions, type PageOptions, segment, Transport } from './transport.ts';
import { TreeMonitors } from './tree-monitors.ts';

interface WatchFilter {
  conversation?: string;
  state?: string;
  machine?: string;
}

/** For the operator token: reads states and counters, stops watches, and manages tree monitors. */
export class OperatorClient {
  readonly #transport: Transport;

  constructor(options: ClientOptions) {
    this.#transport = new Transport(options);
  }

  async getStatus({ signal }: CallOptions = {}): Promise<Status> {
    return this.#transport.call('GET', '/v1/status', { signal });
  }

  async getOverview({ signal }: CallOptions = {}): Promise<Overview> {
    return this.#transport.call('GET', '/v1/overview', { signal });
  }

  /** A conversation's last hundred wakes and directives that have settled, newest first. */
  async getTimeline(conversation: string, { signal, ...query }: PageOptions = {}): Promise<Page<Moment>> {
    return this.#transport.call('GET', '/v1/timeline', { query: { conversation, ...query }, signal });
  }

  /** A summary of each conversation, the latest first. `since` is an ISO time, or an age such as `12h`. */
  async getHistory({ signal, since }: CallOptions & { since?: string } = {}): Promise<{ items: Summary[] }> {
    return this.#transport.call('GET', '/v1/history', { query: { since }, signal });
  }

  /** The summaries of one conversation or, with none named, all. */
  async deleteHistory({
    signal,
    conversation,
  }: CallOptions & { conversation?: string } = {}): Promise<{ deleted: number }> {
    return this.#transport.call('DELETE', '/v1/history', { query: { conversation }, signal });
  }

  async createConsoleLink({ signal }: CallOptions = {}): Promise<ConsoleLink> {
    return this.#transport.call('POST', '/v1/console-links', { signal });
  }

  async listMachines({ signal, ...query }: PageOptions = {}): Promise<Page<Machine>> {
    return this.#transport.call('GET', '/v1/machines', { query, signal });
  }

  async getConversation(id: string, { signal }: CallOptions = {}): Promise<Conversation> {
    return this.#transport.call('GET', `/v1/conversations/${segment(id)}`, { signal });
  }

  async listConversations({ signal, ...query }: PageOptions & { state?: string } = {}): Promise<Page<Conversation>> {
    return this.#transport.call('GET', '/v1/conversations', { query, signal });
  }

  /** Lifts a hold. Only a person should decide this. */
  async releaseConversation(id: string, { signal }: CallOptions = {}): Promise<Conversation> {
    return this.#transport.call('POST', `/v1/conversations/${segment(id)}/release`, { signal });
  }

  /** Without its text. */
  async getTree(conversation: string, { signal }: CallOptions = {}): Promise<Snapshot> {
    return this.#transport.call('GET', '/v1/tree', { query: { conversation }, signal });
  }

  /** Those of one conversation or, with none named, those that every conversation gets. */
  monitors(conversation?: string): TreeMonitors {
    return new TreeMonitors(this.#transport, conversation);
  }

  async getWatch(id: string, { signal }: CallOptions = {}): Promise<Watch> {
    return this.#transport.call('GET', `/v1/watches/${segment(id)}`, { signal });
  }

  /** Of one conversation, or of all. */
  async listWatches({ signal, ...query }: PageOptions & WatchFilter = {}): Promise<Page<Watch>> {
    return this.#transport.call('GET', '/v1/watches', { query, signal });
  }

  async stopWatch(id: string, { signal, ...query }: StopOptions = {}): Promise<StopReceipt> {
    return this.#transport.call('DELETE', `/v1/watches/${segment(id)}`, { query, signal });
  }
}
