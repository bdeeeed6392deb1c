import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunView } from '../../model/api/runs.js';
import { counted, listed } from '../../model/text/words.js';
import { post } from '../data/api.js';
import { useSubmission } from '../data/resource.js';
import { Section } from '../parts/layout.js';
import { Problem } from '../parts/states.js';
import { legible } from '../parts/text.js';
import { Time } from '../parts/time.js';

interface ApprovalProps extends Pick<RunView, 'approval'> {
  /** Of the run or the roll, in the API. */
  url: string;
  /** Without it, no vote can be sent. */
  planDigest?: string;
  you: Omit<RunView['you'], 'mayCancel'>;
  onVoted?: () => void;
  /** What is asked, at a glance. */
  children: ComponentChildren;
}

export function Approval({ url, planDigest, approval, you, onVoted, children }: ApprovalProps): VNode {
  const [comment, setComment] = useState('');
  const { submit, isBusy, error } = useSubmission();
  const vote = (answer: 'approve' | 'reject') => (): void =>
    submit(async () => {
      await post(`${url}/${answer}`, { planDigest, comment: comment.trim() || undefined });
      setComment('');
      onVoted?.();
    });

  return (
    <Section title="Approval" class="card decision">
      {children}
      {approval && (
        <p class="muted">
          Needs {counted(approval.missing, approval.approvals.length > 0 ? 'more approval' : 'approval')}.
          Expires <Time at={approval.expiresAt} />.
        </p>
      )}
      {approval?.moved[0] && (
        <p class="muted">Asked again, since this has moved: {legible(listed(approval.moved, 5))}.</p>
      )}
      {(you.mayApprove || you.mayReject) && (
        <>
          <label>
            Comment
            <textarea
              rows={2}
              maxLength={2000}
              placeholder="Optional"
              value={comment}
              onInput={({ currentTarget }) => setComment(currentTarget.value)}
            />
          </label>
          <div class="buttons" aria-busy={isBusy}>
            <button class="primary" disabled={!planDigest || !you.mayApprove} onClick={vote('approve')}>
              Approve
            </button>
            <button class="danger" disabled={!planDigest || !you.mayReject} onClick={vote('reject')}>
              Reject
            </button>
          </div>
        </>
      )}
      {you.whyNot && <p class="muted">You cannot approve: {legible(you.whyNot)}.</p>}
      {error && <Problem title="Your vote did not count" error={error} />}
    </Section>
  );
}

export function ApprovedBy({ approval }: Pick<RunView, 'approval'>): VNode | null {
  if (!approval?.approvals[0]) return null;
  return (
    <Section title="Approved by" class="card">
      {approval.approvals.map(({ by, at, comment }) => (
        <div>
          <div class="row">
            <strong>{legible(by)}</strong> <Time at={at} />
          </div>
          {comment && <p class="prose muted">{legible(comment)}</p>}
        </div>
      ))}
    </Section>
  );
}
