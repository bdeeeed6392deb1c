import type { VNode } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import type { RunView } from '../../model/api/runs.js';
import type { Change } from '../../model/run/status.js';
import { listed } from '../../model/text/words.js';
import { Changes } from '../diff/changes.js';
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
import { Approval } from './vote.js';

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

/** `shown` has the plan that is drawn, and `now` how the run stands. */
function Run({ shown, now, isCutOff }: { shown: RunView; now: RunView; isCutOff: boolean }): VNode {
  // Only the plan that the run first asked about here can be voted on, until the reader turns to another.
  const [read, setRead] = useState<string | null>(null);
  const asked = shown.outcome === 'awaiting-approval' ? shown.planDigest : null;
  if (asked && !read) setRead(asked);
  const isWaiting = now.outcome === 'awaiting-approval';
  const hasMoved = isWaiting && read !== null && now.planDigest !== read;
  const [plan, aside] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const turnToNewPlan = (): void => {
    setRead(asked);
    plan.current?.focus();
  };
  const { changes, title } = useMemo(() => changesAskedAbout(shown), [shown]);
  const proposal = useProposal();
  const canApply = proposal && shown.outcome === 'planned' && !shown.incomplete;

  return (
    <>
      <Heading title={runTitle(now, now.source?.environment)} up={{ title: 'Runs', href: '/runs' }}>
        <Badge state={now.outcome} />
        {(isWaiting || canApply) && (
          <button class="jump" onClick={() => aside.current?.focus()}>
            Skip to the decision
          </button>
        )}
      </Heading>
      <p class="lead" role="status">
        {legible(now.message)}
      </p>
      <About run={now} />
      {isCutOff && <Notice tone="warn" title="The connection to the server is lost. Trying again…" />}
      <div class="run">
        <div class="evidence" ref={plan} tabIndex={-1}>
          {hasMoved && (
            <Notice tone="warn" title="The plan has changed since you opened it">
              <p>Nothing can be approved here until you have turned to the new one.</p>
              <button onClick={turnToNewPlan} disabled={asked !== now.planDigest}>
                Read the new plan
              </button>
            </Notice>
          )}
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
              <Changes key={`${read} ${shown.planDigest}`} changes={changes} />
            </Section>
          )}
          <ChartNotes notes={shown.notes} />
        </div>
        <div class="aside" ref={aside} tabIndex={-1}>
          {isWaiting && (
            <Approval
              run={now}
              plan={{ ...shown, changes }}
              planDigest={asked === read && !hasMoved ? read : null}
            />
          )}
          {canApply && <ApplyPlan plan={shown} proposal={proposal} />}
          <Progress run={now} />
        </div>
      </div>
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
