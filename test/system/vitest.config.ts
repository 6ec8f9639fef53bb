import { defineConfig } from 'vitest/config';
import { integration } from '../../vitest.config.ts';

export default defineConfig({
  test: { ...integration, name: 'system', include: ['test/system/*.test.ts'], maxWorkers: 3 },
});
