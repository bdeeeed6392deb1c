import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunView } from '../../model/api/runs.js';
import { ApprovedBy } from '../approval/vote.js';
import { path, post } from '../data/api.js';
import { Form } from '../parts/form.js';
import { Section } from '../parts/layout.js';
import { legible } from '../parts/text.js';
import { Elapsed } from '../parts/time.js';
import { hasEnded } from './live-run.js';

/** The run's phases as they happen, and who has approved it. */
export function Progress({ run }: { run: RunView }): VNode {
  return (
    <>
      <ApprovedBy approval={run.approval} />
      {run.phases.length > 0 && (
        <Section title="Progress" class="card">
          <ol class="phases">
            {run.phases.map(({ title, startedAt, endedAt = run.endedAt }) => (
              <li aria-current={endedAt ? undefined : 'step'}>
                <span>{legible(title)}</span>
                <Elapsed startedAt={startedAt} endedAt={endedAt} />
              </li>
            ))}
          </ol>
          {!hasEnded(run) && run.you.mayCancel && <Cancel id={run.id} />}
        </Section>
      )}
    </>
  );
}

function Cancel({ id }: { id: string }): VNode {
  const [isSent, setSent] = useState(false);
  const cancel = (): Promise<void> => post(path`/v1/runs/${id}/cancel`).then(() => setSent(true));
  if (isSent) return <p role="status">The run will stop at its next safe point.</p>;
  return (
    <details class="cancel">
      <summary>Cancel this run</summary>
      <Form action="Stop the run" onSubmit={cancel}>
        <p class="muted">It stops at its next safe point. What it has written by then stays.</p>
      </Form>
    </details>
  );
}
