import { afterAll, beforeAll, expect, test } from 'vitest';
import { configMap } from '../../support/objects.js';
import { type Platform, startPlatform } from '../../support/tenants.js';
import { awaitingApproval, startDeploy } from '../../support/windlass.js';

let p: Platform;
beforeAll(async () => {
  const config = { policy: { approval: {} }, tenantPolicy: { namespaces: ['keys-*', 'stateful-*'] } };
  p = await startPlatform({ keyspaces: 2, config, settings: { skipCleanup: true } });
});
afterAll(() => p?.stop());

test.concurrent(
  'a tenant needs no approval where a request does, and the worker may skip its clean-up',
  async () => {
    const request = await startDeploy([configMap('a')], { worker: p.worker });
    await awaitingApproval(request);
    await request.cancel();

    await p.apply('acme', { poolSelector: 'stateful', values: { cleanup: 'crash' } });
    await p.until('acme', { phase: 'Running' });
    await p.tenants.delete({ ...p.named('acme'), force: true });
    expect(await p.handle('acme').result()).toMatchObject({ phase: 'Deleted' });
  },
);

test.concurrent("a tenant is held to the tenants' own policy", async () => {
  await p.apply('outsider', { poolSelector: 'light' });
  await p.until('outsider', {
    phase: 'Creating',
    message: expect.stringContaining("the worker's policy does not allow"),
  });
});
