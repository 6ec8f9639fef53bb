export interface ClientOptions {
  /** Such as `http://127.0.0.1:7438`. */
  url: string;
  token: string;
  /** How long to wait for an answer, on top of any `waitMs`. Default: 75 seconds. */
  timeoutMs?: number;
  /** Default: the global one. */
  fetch?: (url: URL, request: FetchRequest) => Promise<{ status: number; text(): Promise<string> }>;
}

interface FetchRequest {
  method: string;
  redirect: 'manual';
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface PageOptions extends CallOptions {
  limit?: number;
  cursor?: string;
}

interface Call extends CallOptions {
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  body?: object;
  waitMs?: number;
}

// Longer than the longest that the service may be configured to wait for a watcher.
const DEFAULT_TIMEOUT_MS = 75_000;

/** A refusal, with the service's code and a message that says what to do next. */
export class WakefulError extends Error {
  override name = 'WakefulError';

  /** Besides the service's own: `unreachable`, where no answer came, and `unexpected_answer`. */
  readonly code: string;
  /** Undefined where no answer came. The request may then have taken effect. */
  readonly status: number | undefined;

  constructor(problem: { code: string; message: string }, status?: number, options?: ErrorOptions) {
    super(problem.message, options);
    this.code = problem.code;
    this.status = status;
  }
}

/** Sends each request once, and follows no redirect, which could carry the token elsewhere. */
export class Transport {
  readonly #url: string;
  readonly #token: string;
  readonly #timeoutMs: number;
  readonly #fetch: ClientOptions['fetch'];

  constructor({ url, token, timeoutMs = DEFAULT_TIMEOUT_MS, fetch }: ClientOptions) {
    // The error that fetch has for such a header would quote the token.
    if (!/^[!-~]+$/.test(token)) throw new TypeError('The token must be one word, as the service gave it.');

    this.#url = new URL(url).href.replace(/\/$/, '');
    this.#token = token;
    this.#timeoutMs = timeoutMs;
    this.#fetch = fetch;
  }

  /** Undefined for an answer with no body. */
  async call<Result>(method: string, path: string, call: Call = {}): Promise<Result> {
    const { status, text } = await this.#exchange(method, path, call);
    if (status === 204) return undefined as Result;

    const answer = parse(text);
    if (answer && status >= 200 && status < 300) return answer as Result;

    const message = `${this.#url} answered with status ${status}, and not as Wakeful does. Check the address.`;
    throw new WakefulError(answer?.error?.code ? answer.error : { code: 'unexpected_answer', message }, status);
  }

  async #exchange(method: string, path: string, call: Call): Promise<{ status: number; text: string }> {
    const url = new URL(this.#url + path);
    for (const [name, value] of Object.entries(call.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }

    // A header that cannot be sent is the caller's fault, and must not pass for an outage.
    if (call.headers) new Headers(call.headers);
    const headers = { authorization: `Bearer ${this.#token}`, 'content-type': 'application/json', ...call.headers };
    const request = { method, redirect: 'manual', headers, body: call.body && JSON.stringify(call.body) } as const;

    call.signal?.throwIfAborted();
    const cutOff = new AbortController();
    const abort = (): void => cutOff.abort(new Error('no answer in time'));
    const timer = setTimeout(abort, this.#timeoutMs + (call.waitMs ?? 0));
    call.signal?.addEventListener('abort', abort);

    try {
      const response = await (this.#fetch ?? fetch)(url, { ...request, signal: cutOff.signal });
      return { status: response.status, text: await response.text() };
    } catch (cause) {
      call.signal?.throwIfAborted();
      const message = `Cannot reach Wakeful at ${this.#url} (${reasonFor(cause)}). Check that it is running.`;
      throw new WakefulError({ code: 'unreachable', message }, undefined, { cause });
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener('abort', abort);
    }
  }
}

/** An id as one part of a path. */
export function segment(id: string): string {
  // A URL takes these for steps between folders, however they are escaped.
  if (/^\.{0,2}$/.test(id)) throw new TypeError('An id must not be empty, "." or "..".');
  return encodeURIComponent(id);
}

function parse(text: string): { error?: { code: string; message: string } } | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function reasonFor(error: unknown): string {
  const { code, message, cause } = error as NodeJS.ErrnoException;
  return cause ? reasonFor(cause) : (code ?? message);
}
