import { expect, test } from 'vitest';
import { workerVariables } from '../../sandbox/worker-variables.js';

const shell = {
  ...{ https_proxy: 'proxy', WINDLASS_TOOL_HELM: 'helm', AWS_PROFILE: 'prod', SOPS_AGE_KEY: 'key' },
  ...{ TEMPORAL_API_KEY: 'key', WINDLASS_TOKEN: 'token' },
};

test.for([
  ['the default file', {}, false, []],
  ['a store in S3', { WINDLASS_STORE: 's3://bucket' }, false, ['AWS_PROFILE', 'WINDLASS_STORE']],
  ["a file of the user's own", {}, true, ['AWS_PROFILE', 'SOPS_AGE_KEY']],
] as const)("with %s, the sandbox's worker gets only what it may need", ([, more, hasOwnConfig, also]) => {
  const names = Object.keys(workerVariables({ ...shell, ...more }, hasOwnConfig));
  expect(names).toEqual(['https_proxy', 'WINDLASS_TOOL_HELM', ...also]);
});
