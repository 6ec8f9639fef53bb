import { defineConfig } from 'vitest/config';
import { integrationOnEitherRedis } from '../../vitest.config.ts';

export default defineConfig({
  test: {
    ...integrationOnEitherRedis,
    name: 'docker',
    include: [...integrationOnEitherRedis.include, 'test/docker/*.test.ts'],
    maxWorkers: 2,
  },
});
