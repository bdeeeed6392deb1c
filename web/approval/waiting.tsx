import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { RunItem } from '../../model/api/runs.js';

import type { RollSummary } from '../../model/roll/status.js';
import { counted } from '../../model/text/words.js';
import { getList, path } from '../data/api.js';
import { useResource } from '../data/resource.js';
import { Viewer } from '../data/session.js';
import { Counts } from '../diff/counts.js';
import { Badge } from '../parts/badge.js';
import { Facts, Heading } from '../parts/layout.js';
import { Empty, Loaded, Problem } from '../parts/states.js';
import { commitText, legible } from '../parts/text.js';
import { Time } from '../parts/time.js';
import { runTitle } from '../runs/titles.js';
import { runPath } from '../shell/location.js';
import { rollsWaitingFor, rollTitle, useMayOnRolls } from '../tenants/rolls.js';

export function WaitingScreen(): VNode {
  const { name } = useContext(Viewer);
  const may = useMayOnRolls();
  const mayOnRolls = may('approve') && may('view', 'tenants');
  const waiting = useResource((signal) => getList<RunItem>('/v1/runs?waitingForMe=true', signal), [], 5000);
  const ofRolls = useResource(
    async (signal) => (mayOnRolls ? rollsWaitingFor(name, signal) : []),
    [],
    10_000,
  );
  const rolls = ofRolls.value ?? [];
  return (
    <>
      <Heading title="Waiting for me" />
      <Loaded resource={waiting}>
        {({ items: runs }) =>
          runs.length === 0 && ofRolls.value?.length === 0 ? (
            <Empty title="Nothing is waiting for you">
              A run that needs your approval will appear here. <a href="/runs">See all runs.</a>
            </Empty>
          ) : (
            <ul class="inbox">
              {runs.map((run) => (
                <WaitingRun key={run.runId} run={run} />
              ))}
              {rolls.map((roll) => (
                <WaitingRoll key={roll.id} roll={roll} />
              ))}
            </ul>
          )
        }
      </Loaded>
      {ofRolls.error && !waiting.error && (
        <Problem title="The rolls could not be read" error={ofRolls.error} retry={ofRolls.reload} />
      )}
    </>
  );
}

function WaitingRun({ run }: { run: RunItem }): VNode {
  const { source = {}, counts, requestMessage, approval, clusters = [] } = run.status ?? {};
  return (
    <li class="card">
      <div class="row">
        <h2>
          <a href={runPath(run.id)}>{runTitle(run, source.environment)}</a>
        </h2>
        <Counts of={counts?.changes ?? {}}>
          {counts?.findings ? <Badge state={counted(counts.findings, 'finding')} tone="warn" /> : null}
        </Counts>
      </div>
      {requestMessage && <p class="prose">{legible(requestMessage)}</p>}
      <Facts
        of={{
          'Requested by': run.requestedBy,
          Namespace: run.release?.namespace,
          Cluster: [...new Set(clusters.map(({ cluster }) => cluster))].join(', '),
          Commit: source.commit && <code>{commitText(source)}</code>,
          Started: <Time at={run.startedAt} />,
          Expires: approval && <Time at={approval.expiresAt} />,
          Needs: approval && counted(approval.missing, 'approval'),
        }}
      />
    </li>
  );
}

function WaitingRoll({ roll }: { roll: RollSummary }): VNode {
  return (
    <li class="card">
      <h2>
        <a href={path`/rolls/${roll.id}`}>{rollTitle(roll)}</a>
      </h2>
      <Facts
        of={{
          'Requested by': roll.requestedBy,
          Step: `${roll.step} of ${roll.steps}`,
          'Tenants to go': roll.counts['not-started'],
          Started: <Time at={roll.startedAt} />,
        }}
      />
    </li>
  );
}
