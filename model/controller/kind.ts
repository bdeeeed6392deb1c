import type { Kind, ObjectRef } from '../kubernetes/object.js';
import { quoted } from '../run/messages.js';

/** A custom resource kind that has one long-lived workflow per resource. */
export interface ResourceKind extends Kind {
  finalizer: string;
  workflowType: string;
  /** The first part of each workflow id. */
  idPrefix: string;
  /** Added to a worker's task queue, if the kind has one of its own. */
  queueSuffix?: string;
}

/**
 * Longer than Temporal's 10 s. Hundreds of these workflows may start at once, and a task that times out on a busy
 * worker is replayed from the start, which makes the worker busier still.
 */
export const WORKFLOW_TASK_TIMEOUT = '30s';

export interface ResourceName {
  namespace: string;
  name: string;
  /** Tells it from its namesakes in other clusters, for the kinds whose ids say so. */
  cluster?: string;
}

/** One resource, as opposed to an earlier or a later one of its name. */
export interface Incarnation extends ResourceName {
  uid: string;
}

/** Joined by colons, which no Kubernetes name has and, unlike slashes, Temporal's HTTP API takes in a path. */
export function workflowIdOf({ idPrefix }: ResourceKind, { namespace, name, cluster }: ResourceName): string {
  return `${idPrefix}:${namespace}:${name}${cluster ? `:${cluster}` : ''}`;
}

/** For a resource whose plain id belongs to a namesake in another cluster. */
export function qualifiedIdOf(kind: ResourceKind, name: ResourceName, taskQueue: string): string {
  return `${workflowIdOf(kind, name)}@${taskQueue}`;
}

export function nameInWorkflowId(id: string): ResourceName {
  const [, namespace = '', name = ''] = id.split(/[:@]/);
  return { namespace, name };
}

export function resourceRef({ apiVersion, kind }: Kind, { namespace, name }: ResourceName): ObjectRef {
  return { apiVersion, kind, metadata: { namespace, name } };
}

/** A label with the workflow's type, to select by, and an annotation with its id, which may be too long for a label. */
export const OWNER = { type: 'windlass.dev/owner-type', id: 'windlass.dev/owner' } as const;

/** Marks an object so that the watch can tell its workflow when it changes. */
export function ownerMarks(
  kind: ResourceKind,
  owner: ResourceName,
): { labels: Record<string, string>; annotations: Record<string, string> } {
  return {
    labels: { [OWNER.type]: kind.workflowType },
    annotations: { [OWNER.id]: workflowIdOf(kind, owner) },
  };
}

/** Temporal's query for the open workflows of a kind that one task queue serves. */
export function openWorkflows({ workflowType }: ResourceKind, taskQueue: string): string {
  return `WorkflowType = ${quoted(workflowType)} AND TaskQueue = ${quoted(taskQueue)} AND ExecutionStatus = 'Running'`;
}
