import { pageLink } from './links.js';
import type { RunStatus } from './status.js';

export type NotificationEvent = 'awaiting-approval' | 'outcome';

/** The body of a webhook call. It leaves the organisation, so it holds counts and no manifest's contents. */
export interface Notification extends Pick<
  RunStatus,
  'id' | 'runId' | 'outcome' | 'message' | 'release' | 'requestedBy' | 'planDigest' | 'counts'
> {
  version: 1;
  event: NotificationEvent;
  /** The run on the page where the worker knows of one, and otherwise in the Temporal UI. */
  url: string;
  temporalUrl: string;
  clusters: { cluster: string; outcome: string; revision?: number }[];
  approval?: { missing: number; expiresAt: string; approvedBy: string[] };
}

export function notification(
  event: NotificationEvent,
  status: RunStatus,
  { pageUrl, temporalUrl }: { pageUrl?: string; temporalUrl: string },
): Notification {
  const { id, runId, outcome, message, release, requestedBy, planDigest, counts, approval } = status;
  return {
    version: 1,
    event,
    ...{ id, runId, outcome, message, release, requestedBy, planDigest, counts },
    url: pageUrl ? pageLink(pageUrl, 'runs', id) : temporalUrl,
    temporalUrl,
    clusters: status.clusters.map(({ cluster, outcome, revision }) => ({ cluster, outcome, revision })),
    approval: approval && {
      missing: approval.missing,
      expiresAt: approval.expiresAt,
      approvedBy: approval.approvals.map(({ by }) => by),
    },
  };
}
