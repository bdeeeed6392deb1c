// A rollback or a promotion is first only planned. The screen of that plan then offers to carry it out.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunView } from '../../model/api/runs.js';

import { post } from '../data/api.js';
import { Counts } from '../diff/counts.js';
import { Form } from '../parts/form.js';
import { Section } from '../parts/layout.js';
import { navigate, runPath } from '../shell/location.js';

interface Proposal {
  /** Such as `Roll back to revision 3`. */
  title: string;
  url: '/v1/rollbacks' | '/v1/promotions';
  request: object;
}

export async function planFirst(proposal: Proposal): Promise<void> {
  const { id } = await post<RunView>(proposal.url, { ...proposal.request, planOnly: true });
  navigate(runPath(id), { proposal });
}

/** The one that led to this screen, in this tab. */
export function useProposal(): Proposal | undefined {
  return useState(() => (history.state as { proposal?: Proposal } | null)?.proposal)[0];
}

export function ApplyPlan({ plan, proposal }: { plan: RunView; proposal: Proposal }): VNode {
  const apply = async ({ message }: Record<string, string>): Promise<void> => {
    // With an id made from the plan's, a second click finds the first one's run.
    const own = { id: `${plan.id}-applied`, reviewedPlan: plan.planDigest, message: message || undefined };
    navigate(runPath((await post<RunView>(proposal.url, { ...proposal.request, ...own })).id));
  };
  return (
    <Section title={proposal.title} class="card decision">
      <Counts of={plan.counts.changes} />
      <p class="muted">
        Nothing has been written. If the plan is another by then, the run waits for an approval.
      </p>
      <Form action="Apply this plan" primary onSubmit={apply}>
        <label>
          Reason
          <input name="message" maxLength={250} placeholder="Optional" />
        </label>
      </Form>
    </Section>
  );
}
