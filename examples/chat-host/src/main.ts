import { readConfig } from './config.ts';
import { Failure } from './failure.ts';
import { startHost } from './host.ts';

try {
  const config = readConfig(process.env);
  const host = await startHost(config);

  // Under npm, Ctrl-C comes twice: from the terminal, and passed on.
  const stopped = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  console.log(`Open ${host.link}`);
  console.log(`Commands run in ${config.workspace}. Ctrl-C stops this host, and leaves its watches running.`);
  console.log('To end those too, run "npm start -- down" at the root of the checkout.');

  await stopped;
  await host.stop();
  process.exit(0);
} catch (error) {
  console.error(error instanceof Failure ? `chat-host: ${error.message}` : error);
  process.exit(1);
}
