import { defineConfig } from 'vitest/config';
import { integration } from '../../vitest.config.ts';

export default defineConfig({ test: { ...integration, name: 'sample', include: ['test/formats/make-sample.ts'] } });
