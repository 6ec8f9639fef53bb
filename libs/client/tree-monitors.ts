import type { Page } from '../shared/contract/fields.ts';
import type { Monitor, MonitorChange, MonitorDefinition } from '../shared/contract/monitors.ts';
import { type CallOptions, type PageOptions, segment, type Transport } from './transport.ts';

/** The tree monitors of one conversation or, for an operator who names none, those that every conversation gets. */
export class TreeMonitors {
  readonly #transport: Transport;
  readonly #query: { conversation?: string };

  constructor(transport: Transport, conversation?: string) {
    this.#transport = transport;
    this.#query = { conversation };
  }

  async list({ signal, ...page }: PageOptions = {}): Promise<Page<Monitor>> {
    return this.#transport.call('GET', '/v1/monitors', { query: { ...this.#query, ...page }, signal });
  }

  async register(definition: MonitorDefinition, { signal }: CallOptions = {}): Promise<Monitor> {
    return this.#transport.call('POST', '/v1/monitors', { query: this.#query, body: definition, signal });
  }

  async get(name: string, { signal }: CallOptions = {}): Promise<Monitor> {
    return this.#transport.call('GET', pathOf(name), { query: this.#query, signal });
  }

  /** Changes only the fields that are named. */
  async change(name: string, change: MonitorChange, { signal }: CallOptions = {}): Promise<Monitor> {
    return this.#transport.call('PUT', pathOf(name), { query: this.#query, body: change, signal });
  }

  async delete(name: string, { signal }: CallOptions = {}): Promise<Monitor> {
    return this.#transport.call('DELETE', pathOf(name), { query: this.#query, signal });
  }

  async pause(name: string, { signal }: CallOptions = {}): Promise<Monitor> {
    return this.#transport.call('POST', `${pathOf(name)}/pause`, { query: this.#query, signal });
  }

  async resume(name: string, { signal }: CallOptions = {}): Promise<Monitor> {
    return this.#transport.call('POST', `${pathOf(name)}/resume`, { query: this.#query, signal });
  }
}

function pathOf(name: string): string {
  return `/v1/monitors/${segment(name)}`;
}
