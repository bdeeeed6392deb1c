import * as z from 'zod';
import { footprint } from '../access/grants.js';
import { approval, approvalRule, countedVote } from '../approval/rule.js';
import { artifactRef } from './artifact.js';
import { checkStatus } from '../gates/measurement.js';
import { finding } from '../plan/finding.js';
import { release } from '../release/release.js';

export const outcome = z.enum([
  ...(['running', 'awaiting-approval', 'planned', 'succeeded', 'unchanged', 'blocked'] as const),
  ...(['rejected', 'expired', 'superseded', 'cancelled', 'failed', 'rolled-back'] as const),
]);
export type Outcome = z.infer<typeof outcome>;

/** One field that differs. `before` is left out when it is added, `after` when it goes. Secret values are masked. */
export const fieldChange = z.object({
  path: z.string(),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
  /** The field manager that holds the field now. */
  takenFrom: z.string().optional(),
});
export type FieldChange = z.infer<typeof fieldChange>;

export const action = z.enum(['create', 'update', 'replace', 'unchanged', 'delete', 'leftover', 'keep']);
export type Action = z.infer<typeof action>;

/** In a stack: the release that an entry is about. */
const member = z.string().optional();

export const change = z.object({
  cluster: z.string(),
  release: member,
  object: z.string(),
  action,
  /** Such as `pre hook`, `adopted from Helm release web` or `unverified: its namespace is still to come`. */
  notes: z.array(z.string()).optional(),
  /** In the report only, never in history. */
  diff: z.array(fieldChange).optional(),
  /** A new object as masked YAML. In the report only, and only of a plan that someone is to read. */
  content: z.string().optional(),
});
export type Change = z.infer<typeof change>;

export const failure = z.object({
  cluster: z.string().optional(),
  release: member,
  object: z.string().optional(),
  /** A type of model/failure.ts, or the cause in the cluster: `CrashLoopBackOff`, `Timeout`. */
  reason: z.string(),
  message: z.string(),
  /** In the report only, never in history. */
  events: z.array(z.string()).optional(),
  logs: z.string().optional(),
});
export type Failure = z.infer<typeof failure>;

/** What a wait has seen go wrong, and may yet see pass. `report` holds it with its events and log. */
export const trouble = failure.extend({ report: artifactRef });
export type Trouble = z.infer<typeof trouble>;

/** The argument of the `retrying` signal. */
export const retry = z.object({ attempt: z.int(), message: z.string().max(1000) });

/** The argument of the `waiting` signal. It names the first few objects that are not healthy. */
export const waitReport = z.object({
  cluster: z.string(),
  release: member,
  healthy: z.int(),
  total: z.int(),
  waiting: z.array(z.string().max(1000)),
  /** The title of the step, if it is one of hooks. */
  hooks: z.string().max(200).optional(),
});

/** The whole of a list that history holds only the start of. Masked, so callers may read it. */
export interface Report {
  findings: z.infer<typeof finding>[];
  changes: Change[];
  failures: Failure[];
  /** Of a deploy's plan: what its charts have to say once it has succeeded. */
  notes?: ChartNotes[];
}

export interface ChartNotes {
  cluster: string;
  chart: string;
  text: string;
}

export const clusterStatus = z.object({
  cluster: z.string(),
  release: member,
  /** Counts from 1, where the run has several. */
  stage: z.int().optional(),
  outcome: z.enum([...outcome.options, 'not-started']),
  revision: z.int().optional(),
  /** Hold this cluster's findings, changes and failures whole. */
  reports: z.array(artifactRef),
});
export type ClusterStatus = z.infer<typeof clusterStatus>;

/** The result of `deploy`, `rollback` and `destroy`, and the answer to their `status` query. */
export const runStatus = z.object({
  id: z.string(),
  runId: z.string(),
  outcome,
  /** What the run is doing, or why it ended. */
  message: z.string(),
  release: release.optional(),
  requestedBy: z.string().optional(),
  /** The request's `message`. */
  requestMessage: z.string().optional(),
  /** Where the objects come from, once there is a plan. `dirty` means that the files differed from the commit. */
  source: z.object({ environment: z.string(), commit: z.string(), dirty: z.boolean() }).partial().optional(),
  planDigest: z.string().nullable(),
  /** Where its plans read and write. The namespace `*` means that they change what is cluster-scoped. */
  reach: footprint.optional(),
  /** Whether the run has begun to change objects in any cluster. Left out where that is unknown. */
  wrote: z.boolean().optional(),
  findings: z.array(finding),
  changes: z.array(change),
  failures: z.array(failure),
  /** Only while the run is open. */
  troubles: z.array(trouble).optional(),
  /** The true sizes of the lists, which are cut to keep history small. */
  counts: z.object({ findings: z.int(), failures: z.int(), changes: z.partialRecord(action, z.int()) }),
  clusters: z.array(clusterStatus),
  /** Those of a stack, in their order. `clusters` then has an entry for each of them in each cluster. */
  releases: z
    .array(
      release.extend({
        outcome: clusterStatus.shape.outcome,
        /** Its plan may still change: a chart of it reads the cluster, and is rendered again after its needs. */
        provisional: z.boolean().optional(),
      }),
    )
    .optional(),
  /** Each phase in order, as the Temporal UI shows it. The last ones may still be under way. */
  phases: z.array(z.object({ title: z.string(), startedAt: z.string(), endedAt: z.string().optional() })),
  /** The checks of each stage that has been verified so far, with their measurements. */
  checks: z.array(checkStatus).optional(),
  /** While the run waits for a window: when that opens. */
  heldUntil: z.string().optional(),
  approval: z
    .object({
      /** How many more approvals the plan needs. */
      missing: z.int(),
      signed: z.boolean(),
      /** Those whose plans are asked about. */
      clusters: z.array(z.string()).optional(),
      rules: z
        .array(z.object(approvalRule.shape).pick({ required: true, approvers: true, allowSelf: true }))
        .optional(),
      /** Whom `allowSelf` is about: for a follower's run, whoever started the follower through a server. */
      requester: z.string().optional(),
      expiresAt: z.string(),
      approvals: z.array(approval),
      /** Why the run asks again: what moved since the plan that was approved. */
      moved: z.array(z.string()),
    })
    .optional(),
  /** The votes that counted, on all the plans that the run has asked about. */
  votes: z.array(countedVote).optional(),
  /** Signals that did not count, and why. */
  ignored: z.array(z.string()),
});
export type RunStatus = z.infer<typeof runStatus>;

export function isOver(status: Pick<RunStatus, 'outcome'>): boolean {
  return status.outcome !== 'running' && status.outcome !== 'awaiting-approval';
}
