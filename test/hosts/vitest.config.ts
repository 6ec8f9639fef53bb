import { defineConfig } from 'vitest/config';
import { integration } from '../../vitest.config.ts';

export default defineConfig(({ mode }) => ({
  test: { ...integration, name: 'hosts', include: [`test/hosts/*.${mode}.ts`], maxWorkers: 3 },
}));
