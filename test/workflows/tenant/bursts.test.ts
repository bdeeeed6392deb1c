import { expect, onTestFinished, test } from 'vitest';
import { startPool } from '../../support/pool.js';

// The pool's histories are short, so some of these changes arrive while a tenant continues as new.
test('a tenant takes every change of a burst', async () => {
  const settings = "{ apiVersion: v1, kind: ConfigMap, metadata: { name: '{{ .Values.tenant.name }}' } }";
  const { tenants, named, stop } = await startPool({ 'templates/settings.yaml': settings });
  onTestFinished(stop);
  const ROUNDS = 8;
  const burst = async (name: string) => {
    let status = await tenants.create(named(name));
    for (let round = 0; round < ROUNDS; round++)
      for (const verb of ['suspend', 'reconcile', 'resume'] as const)
        status = await tenants[verb](named(name));
    return tenants.settled(status);
  };
  const expected = { phase: 'Running', generation: 1 + 2 * ROUNDS };
  expect(await Promise.all(['a', 'b', 'c'].map(burst))).toMatchObject([expected, expected, expected]);
});
