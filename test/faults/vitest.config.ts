import { defineConfig } from 'vitest/config';
import { integration } from '../../vitest.config.ts';

export default defineConfig({ test: { ...integration, name: 'faults', include: ['test/faults/run.test.ts'] } });
