import { defineConfig } from 'vitest/config';

export const integration = {
  name: 'integration',
  include: ['test/integration/**/*.test.ts'],
  globalSetup: ['test/support/provide-redis.ts'],
  testTimeout: 90_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 20_000, interval: 25 } },
};

export const integrationOnEitherRedis = {
  ...integration,
  globalSetup: [...integration.globalSetup, 'test/support/choose-redis.ts'],
};

export default defineConfig({
  test: {
    // The integration tests mostly wait, so four fit on two cores.
    maxWorkers: 4,
    projects: [
      {
        test: {
          name: 'unit',
          include: ['{apps,libs}/**/*.test.ts', 'test/faults/check-history.test.ts'],
          setupFiles: ['test/support/seed.ts'],
          testTimeout: 30_000,
        },
      },
      { test: integrationOnEitherRedis },
    ],
  },
});
