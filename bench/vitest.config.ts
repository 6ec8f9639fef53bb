import { defineConfig } from 'vitest/config';
import { integration } from '../vitest.config.ts';

export default defineConfig(({ mode }) => ({
  test: {
    ...integration,
    name: 'bench',
    include: [mode === 'soak' ? 'bench/soak.ts' : 'bench/*.measure.ts'],
    maxWorkers: 1,
    testTimeout: 600_000,
  },
}));
