import { defineConfig } from 'vitest/config';
import { integration } from '../../../vitest.config.ts';

export default defineConfig(({ mode }) => ({
  test: {
    ...integration,
    name: 'chat-host',
    include: [`examples/chat-host/${mode === 'sample' ? 'test/formats/make-sample.ts' : '{src,test}/**/*.test.ts'}`],
    setupFiles: ['test/support/seed.ts'],
    maxWorkers: 3,
  },
}));
