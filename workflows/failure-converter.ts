import { DefaultFailureConverter } from '@temporalio/common';

/** The bundle is built before anyone knows whether payloads are encrypted, so the worker adds this to it. */
const { windlassEncryptsPayloads } = globalThis as { windlassEncryptsPayloads?: boolean };

export const failureConverter = new DefaultFailureConverter({
  encodeCommonAttributes: windlassEncryptsPayloads === true,
});
