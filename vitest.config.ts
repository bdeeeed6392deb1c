import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/longest-first.js';

const UNIT = 'test/{model,protocol}/**/*.test.ts';

/** These start a worker, an engine or a browser for most of their tests. */
const SLOW = [
  'test/workflows/tenant/*.test.ts',
  'test/web/page.test.ts',
  'test/cli/{direct,embedded,engine,import,other-user}.test.ts',
  'test/e2e/{corpus,demo}.test.ts',
  'test/e2e/follow/*.test.ts',
];

// Without credentials, the AWS SDK would ask the machine's metadata service for some.
const shared = { isolate: false, maxWorkers: 3, env: { AWS_EC2_METADATA_DISABLED: 'true' } };

// `npm test` is the mode "main", and `npm run test:slow` is "slow". With neither, any file can be named.
export default defineConfig(({ mode }) => ({
  test: {
    ...shared,
    sequence: { sequencer: LongestFirst },
    teardownTimeout: 60_000,
    projects: [
      {
        test: { ...shared, name: 'unit', include: mode === 'slow' ? [] : [UNIT], testTimeout: 60_000 },
      },
      {
        test: {
          ...shared,
          name: 'integration',
          include: mode === 'slow' ? SLOW : ['test/**/*.test.ts'],
          exclude: [UNIT, 'test/containers/**', '**/fixtures/**', ...(mode === 'main' ? SLOW : [])],
          // Run in this order, and only when a test of this project is selected.
          globalSetup: ['test/support/global-setup.ts', 'test/support/worker-setup.ts'],
          setupFiles: ['test/support/each-test.ts'],
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
}));
