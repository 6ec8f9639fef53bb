import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Redis } from 'ioredis';
import { Place } from './place.ts';
import { startRedis } from './redis.ts';
import { Api } from './service.ts';

/** A real Redis of the test's own, reached over TCP through a proxy that can break the connections. */
export class OutsideRedis {
  #sockets = new Set();
  #refusing = false;
  /** Called with each chunk on its way to Redis. If it answers true, the reply is lost with the connection. */
  loseReplyTo = () => false;

  static async start(place, startServer = startRedis) {
    const outside = new OutsideRedis();
    const address = await startServer(place);
    const proxy = createServer((client) => outside.#relay(client, address)).listen(0, '127.0.0.1');
    await once(proxy, 'listening');

    outside.url = `redis://127.0.0.1:${proxy.address().port}`;
    outside.client = new Redis({ ...address, protocol: 2 });
    place.defer(() => {
      outside.client.disconnect();
      outside.cut();
      proxy.close();
    });
    return outside;
  }

  cut() {
    this.#refusing = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  mend() {
    this.#refusing = false;
  }

  #relay(client, address) {
    if (this.#refusing) return client.destroy();

    const server = connect(address);
    for (const socket of [client, server]) {
      this.#sockets.add(socket);
      socket.on('error', () => undefined);
      socket.on('close', () => {
        this.#sockets.delete(socket);
        client.destroy();
        server.destroy();
      });
    }

    let losing = false;
    client.on('data', (chunk) => {
      losing ||= this.loseReplyTo(chunk.toString());
      server.write(chunk);
    });
    // Redis asks for a script that it has not seen. That reply says nothing of the operation, so it passes.
    server.on('data', (chunk) => (losing && !chunk.includes('NOSCRIPT') ? client.destroy() : client.write(chunk)));
  }
}

/** The roles as separate processes. */
export class Fleet extends Api {
  static async forThisTest(config = {}, machines = ['one']) {
    const fleet = new Fleet();
    const place = Place.forThisTest();
    place.write('config.json', JSON.stringify({ monitors: { coalesceMs: 20 }, ...config }));

    fleet.place = place;
    fleet.redis = await OutsideRedis.start(place);
    fleet.env = { REDIS_URL: fleet.redis.url, WAKEFUL_SECRET: randomBytes(32).toString('hex') };

    [fleet.api, fleet.wake, ...fleet.watchers] = await Promise.all([
      fleet.role('api', '--port', '0'),
      fleet.role('wake'),
      ...machines.map((name) => fleet.role('watcher', '--machine', name)),
    ]);
    return fleet.attach(place, fleet.api.url, fleet.env);
  }

  connectToRedis() {
    return this.redis.client;
  }

  role(...args) {
    return this.place.serve(['run', ...args, '--config', 'config.json'], this.env);
  }
}
