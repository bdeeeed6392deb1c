import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { RunView } from '../../model/api/runs.js';
import type { Change } from '../../model/run/status.js';
import { listed } from '../../model/text/words.js';
import { Review } from '../approval/review.js';
import { Approval } from '../approval/vote.js';
import { path } from '../data/api.js';
import { Changes } from '../diff/changes.js';
import { Counts, countsOf } from '../diff/counts.js';
import { Badge } from '../parts/badge.js';
import { Facts, Heading, Section } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/states.js';
import { commitText, legible } from '../parts/text.js';
import { Time } from '../parts/time.js';
import { releasePath } from '../shell/location.js';
import { ChartNotes, Failures, Findings } from './evidence.js';
import { useLiveRun } from './live-run.js';
import { ApplyPlan, useProposal } from './plan-first.js';
import { Progress } from './progress.js';
import { Stages } from './stages.js';
import { runTitle } from './titles.js';

export function RunScreen({ id }: { id: string }): VNode {
  const { whole, latest, isCutOff } = useLiveRun(id);
  return (
    <>
      {!whole.value && <Heading title={id} up={{ title: 'Runs', href: '/runs' }} />}
      <Loaded resource={whole}>
        {(shown) => <Run shown={shown} now={latest ?? shown} isCutOff={isCutOff} />}
      </Loaded>
    </>
  );
}

const askedIn = ({ outcome, planDigest }: RunView): string | null =>
  outcome === 'awaiting-approval' ? planDigest : null;

/** `shown` has the plan that is drawn, and `now` how the run stands. */
function Run({ shown, now, isCutOff }: { shown: RunView; now: RunView; isCutOff: boolean }): VNode {
  const { changes, title } = useMemo(() => changesAskedAbout(shown), [shown]);
  const proposal = useProposal();
  const you = shown.incomplete
    ? { ...now.you, mayApprove: false, whyNot: 'the plan cannot be shown' }
    : now.you;
  const vote = (planDigest?: string): VNode => (
    <Approval url={path`/v1/runs/${now.id}`} planDigest={planDigest} approval={now.approval} you={you}>
      <Counts of={countsOf(changes)} />
    </Approval>
  );
  const canApply = proposal && shown.outcome === 'planned' && !shown.incomplete;
  const decision = askedIn(now) ? vote : canApply && (() => <ApplyPlan plan={shown} proposal={proposal} />);

  return (
    <>
      <Heading title={runTitle(now, now.source?.environment)} up={{ title: 'Runs', href: '/runs' }}>
        <Badge state={now.outcome} />
      </Heading>
      <p class="lead" role="status">
        {legible(now.message)}
      </p>
      <About run={now} />
      {isCutOff && <Notice tone="warn" title="The connection to the server is lost. Trying again…" />}
      <Review drawn={askedIn(shown)} asked={askedIn(now)} decision={decision} aside={<Progress run={now} />}>
        {shown.incomplete && (
          <Notice tone="warn" title="The diffs and logs of this run cannot be read">
            {shown.incomplete}
          </Notice>
        )}
        <Failures run={shown} />
        <Findings findings={shown.findings} />
        <Stages run={now} />
        {shown.planDigest && (
          <Section title={title}>
            <Changes key={shown.planDigest} changes={changes} />
          </Section>
        )}
        <ChartNotes notes={shown.notes} />
      </Review>
    </>
  );
}

/** An approval before a later stage covers only that stage, so the others' changes are left out meanwhile. */
function changesAskedAbout({ outcome, approval, changes }: RunView): { title: string; changes: Change[] } {
  const clusters = outcome === 'awaiting-approval' ? approval?.clusters : undefined;
  const asked = changes.filter(({ cluster }) => clusters?.includes(cluster) ?? true);
  return {
    title: clusters && asked.length < changes.length ? `Changes in ${listed(clusters)}` : 'Changes',
    changes: asked,
  };
}

function About({ run }: { run: RunView }): VNode {
  const { release, releases, source = {}, requestMessage, temporalUrl } = run;
  const clusters = [...new Set(run.clusters.map(({ cluster }) => cluster))];
  const name = release && `${release.namespace}/${release.name}`;
  // A stack has no record of its own, and a release has none before its first write.
  const recorded = releases ? undefined : run.clusters.find(({ revision }) => revision !== undefined);
  return (
    <div class="card about">
      {requestMessage && <p class="reason">{legible(requestMessage)}</p>}
      <Facts
        of={{
          'Requested by': run.requestedBy,
          [releases ? 'Stack' : 'Release']:
            release && recorded ? (
              <a href={releasePath({ ...release, cluster: recorded.cluster })}>{name}</a>
            ) : (
              name
            ),
          Environment: source.environment,
          [clusters.length > 1 ? 'Clusters' : 'Cluster']: clusters.join(', '),
          Commit: source.commit && <code title={source.commit}>{commitText(source)}</code>,
          Started: <Time at={run.startedAt} />,
          'Held until': run.heldUntil && new Date(run.heldUntil).toLocaleString(),
          Run: <code>{run.id}</code>,
          History: temporalUrl && (
            <a href={temporalUrl} target="_blank" rel="noreferrer">
              Temporal UI
            </a>
          ),
        }}
      />
    </div>
  );
}
