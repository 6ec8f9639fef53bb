import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** One process's way to Redis: a proxy that can break it in the ways that networks do. */
export class Link {
  #pairs = new Set();
  #server;
  /** What is done to each connection that is made while a fault lasts. */
  #onArrival;

  async open(path) {
    this.#server = createServer((client) => this.#relay(client, connect(path))).listen(0, '127.0.0.1');
    await once(this.#server, 'listening');
    this.url = `redis://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  /** Connections are reset, and so are new ones. */
  cut() {
    return this.#spoil((pair) => pair.end());
  }

  /** Nothing passes on these connections ever again, and neither end is told. */
  halfOpen() {
    return this.#spoil((pair) => Object.assign(pair, { loses: ['request', 'reply', 'close'] }));
  }

  /** Redis acts on each command, and its answer is lost. */
  loseReplies() {
    return this.#spoil((pair) => Object.assign(pair, { loses: ['reply'] }));
  }

  /** Commands reach Redis only when the fault ends, even if their sender has given up by then. */
  delay() {
    const held = [];
    const mend = this.#spoil((pair) => held.push(Object.assign(pair, { backlog: pair.backlog ?? [] })));
    return () => {
      mend();
      for (const pair of held) pair.flush();
    };
  }

  close() {
    this.cut();
    this.#server.close();
  }

  /** Gives what ends the fault. */
  #spoil(harm) {
    this.#onArrival = harm;
    for (const pair of this.#pairs) harm(pair);
    return () => {
      this.#onArrival = undefined;
    };
  }

  #relay(client, server) {
    const toServer = (act) => (pair.backlog ? pair.backlog.push(act) : act());
    const pair = {
      loses: [],
      end: () => {
        this.#pairs.delete(pair);
        client.destroy();
        server.destroy();
      },
      flush() {
        for (const act of pair.backlog?.splice(0) ?? []) act();
        pair.backlog = undefined;
      },
    };

    for (const socket of [client, server]) socket.setNoDelay().on('error', () => undefined);
    client.on('data', (chunk) => pair.loses.includes('request') || toServer(() => server.write(chunk)));
    server.on('data', (chunk) => pair.loses.includes('reply') || client.write(chunk));
    client.on('close', () => pair.loses.includes('close') || toServer(() => server.end()));
    server.on('close', () => pair.loses.includes('close') || pair.end());

    this.#pairs.add(pair);
    this.#onArrival?.(pair);
  }
}
