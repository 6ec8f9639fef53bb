import fc from 'fast-check';

// The same cases on every run. Set TEST_SEED to explore others.
fc.configureGlobal({ seed: Number(process.env.TEST_SEED ?? 1), numRuns: 300 });
