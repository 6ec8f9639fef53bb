import { defineConfig } from 'vitest/config';
import { integration } from '../../vitest.config.ts';

export default defineConfig({
  test: { ...integration, name: 'hosts', include: ['test/hosts/*.test.ts'], maxWorkers: 2 },
});
