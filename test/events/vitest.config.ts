import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/events/sources.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    // Without credentials, the AWS SDK would ask the machine's metadata service for some.
    env: { AWS_EC2_METADATA_DISABLED: 'true', AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true' },
    testTimeout: 420_000,
    hookTimeout: 300_000,
    teardownTimeout: 60_000,
  },
});
