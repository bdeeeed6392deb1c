import { matchesGlob } from './glob.js';
import { type Origin, type Policy, policy } from './policy.js';
import type { ClusterConfig, WorkerConfig } from './worker-config.js';

const POLICY_KEYS = { request: 'policy', tenant: 'tenantPolicy', registry: 'registryPolicy' } as const;

/** A cluster's own fields go over those of the top level. One origin's policy never reaches another. */
export function policyFor(config: WorkerConfig, cluster: ClusterConfig, origin: Origin): Policy {
  const key = POLICY_KEYS[origin];
  return policy.parse({ ...config[key], ...cluster[key] });
}

/** Whom to act as for a release in the namespace. With no namespace, only an account that names its own counts. */
export function accountFor({ impersonate }: ClusterConfig, namespace?: string): string | undefined {
  const matching = Object.entries(impersonate?.namespaces ?? {}).find(
    ([pattern]) => namespace !== undefined && matchesGlob(pattern, namespace),
  );
  const account = matching?.[1] ?? impersonate?.serviceAccount;
  if (account === undefined || account.includes('/')) return account;
  return namespace === undefined ? undefined : `${namespace}/${account}`;
}
