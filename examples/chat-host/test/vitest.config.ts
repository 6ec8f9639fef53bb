import { defineConfig } from 'vitest/config';
import { integration } from '../../../vitest.config.ts';

export default defineConfig({
  test: {
    ...integration,
    name: 'chat-host',
    include: ['examples/chat-host/{src,test}/**/*.test.ts'],
    setupFiles: ['test/support/seed.ts'],
    maxWorkers: 2,
  },
});
