import type { ApprovalRule } from '../approval/rule.js';
import type { ArtifactRef } from '../artifact.js';
import type { Bundle, Item } from '../bundle.js';
import type { KubeObject, ObjectRef } from '../object.js';
import type { Claim } from '../release/record.js';
import type { RolloutOptions } from '../request.js';
import type { FieldChange, Report, RunStatus } from '../status.js';

export interface Hook {
  phase: 'pre' | 'post' | 'delete' | 'post-delete';
  weight: number;
  deleteOn: ('succeeded' | 'failed')[];
}

/** What the plan will do with one rendered object. */
export interface Write extends Item {
  action: 'create' | 'update' | 'replace' | 'unchanged';
  hook?: Hook;
  /** The live object that was planned against. */
  uid?: string;
  diff: FieldChange[];
  notes: string[];
  /** Why the dry run could not judge it. It is tried again before its wave. */
  unverified?: string;
  /** Field managers whose fields become ours before the apply, so that what the manifest dropped really goes. */
  migrate?: string[];
  /** An autoscaler owns `replicas`, which is left out of `object`. */
  autoscaled?: boolean;
  /** What the wait asks of it: `skip` or a condition. */
  wait?: string;
  /** Needs a Secret that appears only at run time. */
  patient?: boolean;
  /** Hashes for the inventory: of the rendered bytes, and of the live object if it is unchanged. */
  rendered: string;
  live?: string;
}

/** What the plan will do with an inventory entry that is no longer rendered. */
export interface Removal {
  ref: ObjectRef;
  uid: string;
  action: 'delete' | 'leftover' | 'keep';
  note?: string;
}

/** One activity. Numbers index `Plan.writes`; the objects of a wave go in parallel, and waves in order. */
export type Step =
  | { kind: 'apply'; title: string; waves: number[][] }
  | { kind: 'hook'; title: string; waves: number[][] }
  | { kind: 'wait'; title: string; objects: number[]; last: boolean }
  | { kind: 'prune'; title: string };

/** Made by a worker for one run and one cluster, and kept in the artifact store. Writing activities trust only this. */
export interface Plan extends Omit<Bundle, 'items' | 'findings'> {
  claim: Claim;
  requestedBy?: string;
  options: RolloutOptions;
  bundle: ArtifactRef;
  digest: string;
  /** The record's epoch when the plan was made. Once another run has written, the plan is stale. */
  epoch: number;
  blocked: boolean;
  /** Rules that the plan itself brings, such as that of a mass prune. */
  rules: ApprovalRule[];
  writes: Write[];
  removals: Removal[];
  steps: Step[];
  /** The failed run's own plan, whose approval covers this rollback. */
  undoes?: ArtifactRef;
}

/** What the workflow knows of a plan. */
export interface PlanSummary extends Pick<Report, 'findings' | 'changes'> {
  plan: ArtifactRef;
  report: ArtifactRef;
  digest: string;
  verdict: 'blocked' | 'unchanged' | 'changes';
  destructive: boolean;
  counts: Pick<RunStatus['counts'], 'findings' | 'changes'>;
  steps: Pick<Step, 'kind' | 'title'>[];
  /** The approval that the worker's policy, and the plan itself, ask for. */
  rules: ApprovalRule[];
  /** The objects whose change differs from that in the plan before. */
  moved: string[];
}

/** A write as preflight sees it, beside the cluster's side of it. */
export interface Intent extends Pick<Write, 'object' | 'action' | 'hook' | 'unverified' | 'autoscaled'> {
  /** Objects of a lower wave are applied first. */
  wave: number;
  live?: KubeObject;
  /** The dry run's answer: the object as it will be, with defaults and others' fields. */
  predicted?: KubeObject;
  /** The dry run's refusal, when it was for lack of permission, or for a quota. */
  refusal?: { reason: 'forbidden' | 'quota'; message: string };
}
