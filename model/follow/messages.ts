import * as z from 'zod';
import { caller } from '../access/attestation.js';
import { failureOfRun, shortened, type StatusCause } from '../controller/status.js';
import { isOutage } from '../failure.js';
import { registryInput } from '../registry/resource.js';
import { release } from '../release/release.js';
import { type ArtifactRef, artifactRef } from '../run/artifact.js';
import { outcome, type RunStatus } from '../run/status.js';
import { FOLLOWER_CHECKS, sealedLogin } from './mandate.js';
import { type FollowerSpec, followerSpec } from './resource.js';

export const FOLLOWER_MESSAGES = {
  // Updates, and signals too.
  start: 'start',
  sync: 'sync',
  pause: 'pause',
  resume: 'resume',
  stop: 'stop',
  /** Signal from one of its runs: a `RunProgress`. */
  progress: 'progress',
  /** Signal from a rollback that has acquired one of its releases. */
  rolledBack: 'rolledBack',
} as const;

/** The input of the `gitFollower` workflow. */
export const followerInput = registryInput.pick({ namespace: true, name: true }).extend({
  cluster: z.string().min(1).describe('Its home, as CLUSTER@TASK-QUEUE.'),
  carried: z
    .looseObject({ format: z.literal(1) })
    .optional()
    .describe('Set by the workflow when it continues as new.'),
});

/** The input of the `locateFollower` workflow. */
export const locateRequest = z.strictObject({
  spec: followerSpec,
  sealedValues: artifactRef.optional().describe('Holds the URL with its login.'),
  contextNamespace: z.boolean().optional(),
});
export type LocateRequest = z.infer<typeof locateRequest>;

/** A follower is named for the release or the stack that its source deploys, and for the first of its clusters. */
export interface FollowerHome {
  name: string;
  namespace: string;
  cluster: string;
  spec: FollowerSpec;
  login?: ArtifactRef;
}

const by = z.string().trim().min(1).max(200).optional();

const renewal = z.strictObject({
  signature: z.string().max(200).describe('That of the proof which is replaced.'),
  withdrawn: z.boolean().describe('The grants no longer cover the follower, so it pauses.'),
});
export type Renewal = z.infer<typeof renewal>;

export const startFollower = z.strictObject({
  spec: followerSpec,
  login: sealedLogin.optional(),
  caller: caller.optional(),
  renews: renewal.optional().describe('Change only the caller.'),
});
export const syncFollower = z
  .strictObject({
    ifMoved: z
      .boolean()
      .optional()
      .describe('Only look now: a commit that has been tried is not tried again.'),
  })
  .prefault({});
export const pauseFollower = z.strictObject({ by }).prefault({});
export const noFields = z.strictObject({}).prefault({});
export const rolledBack = z.object({ by: z.string().max(1000), at: z.number(), release });

const cause = z.object({ reason: z.string(), message: z.string() });

/** How a follower's run stands. */
export const progress = z.object({
  id: z.string(),
  /** Signals may overtake each other. */
  sequence: z.int(),
  /** `held` is before a write, as for an approval. `watching` is after one, as for health. */
  state: z.enum(['working', 'held', 'watching', 'ended']),
  outcome,
  message: z.string(),
  /** Why it did not land, and what is to follow: nothing, if left out. */
  failure: cause.extend({ next: z.enum(['retry', 'pause']).optional() }).optional(),
  releases: z.array(release.extend({ clusters: z.array(z.string()) })),
});
export type RunProgress = z.infer<typeof progress>;

/** `thrown` is the error of a run that failed before it had a plan. */
export function failureFor(status: RunStatus, thrown?: StatusCause): RunProgress['failure'] {
  const failure = thrown ? { ...thrown, message: shortened(thrown.message) } : failureOfRun(status);
  if (!failure) return undefined;
  const found = (check: string): StatusCause | undefined => {
    const finding = status.findings.find((each) => each.check === check);
    return (
      finding && { reason: finding.reason ?? 'Blocked', message: `${finding.object} ${finding.message}` }
    );
  };
  const [paused, later] = [found(FOLLOWER_CHECKS.paused), found(FOLLOWER_CHECKS.later)];
  if (paused) return { ...paused, next: 'pause' };
  if (later) return { ...later, next: 'retry' };
  if (status.outcome !== 'failed' && status.outcome !== 'rolled-back')
    return { ...failure, reason: status.outcome.replace(/^./, (first) => first.toUpperCase()) };
  const causes = thrown ? [thrown] : status.failures;
  return causes.length > 0 && causes.every(isOutage) ? { ...failure, next: 'retry' } : failure;
}
