import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunView } from '../../model/api/runs.js';

import { counted, listed } from '../../model/text/words.js';
import { path, post } from '../data/api.js';
import { useSubmission } from '../data/resource.js';
import { Counts, countsOf } from '../diff/counts.js';
import { Section } from '../parts/layout.js';
import { Problem } from '../parts/states.js';
import { legible } from '../parts/text.js';
import { Time } from '../parts/time.js';

interface ApprovalProps {
  run: RunView;
  /** The one that is drawn. */
  plan: Pick<RunView, 'changes' | 'incomplete'>;
  /** Of the plan that the reader has before them. Null while the run asks about another. */
  planDigest: string | null;
}

export function Approval({ run, plan, planDigest }: ApprovalProps): VNode {
  const { approval, you } = run;
  const [comment, setComment] = useState('');
  const { submit, isBusy, error } = useSubmission();
  const vote = (answer: 'approve' | 'reject') => (): void =>
    submit(async () => {
      await post(path`/v1/runs/${run.id}/${answer}`, { planDigest, comment: comment.trim() || undefined });
      setComment('');
    });
  const whyNot = plan.incomplete ? 'A plan that cannot be shown cannot be approved here.' : you.whyNot;

  return (
    <Section title="Approval" class="card decision">
      <Counts of={countsOf(plan.changes)} />
      {approval && (
        <p class="muted">
          Needs {counted(approval.missing, approval.approvals.length > 0 ? 'more approval' : 'approval')}.
          Expires <Time at={approval.expiresAt} />.
        </p>
      )}
      {approval?.moved[0] && (
        <p class="muted">Asked again, since this has moved: {listed(approval.moved, 5)}.</p>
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
            <button
              class="primary"
              disabled={!planDigest || !you.mayApprove || Boolean(plan.incomplete)}
              onClick={vote('approve')}
            >
              Approve
            </button>
            <button class="danger" disabled={!planDigest || !you.mayReject} onClick={vote('reject')}>
              Reject
            </button>
          </div>
        </>
      )}
      {whyNot && <p class="muted">{legible(whyNot)}</p>}
      {error && <Problem title="Your vote did not count" error={error} />}
    </Section>
  );
}
