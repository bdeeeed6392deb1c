// What a follower's run may do. The plan checks it against the release record, so no message has to arrive in time.
import * as z from 'zod';
import { caller } from '../access/attestation.js';
import { namespaceName } from '../release/release.js';
import { artifactRef } from '../run/artifact.js';
import type { Policy } from '../settings/policy.js';
import { matchesGlob } from '../text/patterns.js';

/** A remote's URL with its login, sealed by a worker. It is inline, because the store would let it expire. */
export const sealedLogin = artifactRef.extend({ inline: z.string().max(8000).optional() });

export const mandate = z.strictObject({
  id: z.string().min(1).max(1000).describe('The follower, which must be the parent of the run.'),
  since: z.number().describe('When it was started or resumed. A later rollback blocks the run.'),
  cluster: z.string().min(1).describe('Where the release goes if its environment names no cluster.'),
  confinedTo: namespaceName.optional().describe('The run may reach only this namespace, in that cluster.'),
  login: sealedLogin.optional(),
  caller: caller.optional().describe('Who started the follower through a server.'),
  fromResource: z.boolean().optional(),
});
export type Mandate = z.infer<typeof mandate>;

/** The checks of the findings with which a plan stops a follower's run. */
export const FOLLOWER_CHECKS = { paused: 'follower-paused', later: 'follower-waits' } as const;

/** The worker's policy, narrowed for a run that a custom resource stands behind. */
export function confined(policy: Policy, given: Pick<Mandate, 'confinedTo'> | undefined): Policy {
  const own = given?.confinedTo;
  if (own === undefined) return policy;
  const allowed = policy.namespaces?.some((pattern) => matchesGlob(pattern, own)) ?? true;
  return { ...policy, namespaces: allowed ? [own] : [], allowClusterScoped: false };
}
