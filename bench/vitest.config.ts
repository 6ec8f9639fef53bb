import { defineConfig } from 'vitest/config';
import { integration } from '../vitest.config.ts';

export default defineConfig({
  test: { ...integration, name: 'bench', include: ['bench/*.measure.ts'], maxWorkers: 1, testTimeout: 600_000 },
});
