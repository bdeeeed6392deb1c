import type { VNode } from 'preact';
import type { RunItem } from '../../model/api/runs.js';

import { counted } from '../../model/text/words.js';
import { getList } from '../data/api.js';
import { useResource } from '../data/resource.js';
import { Counts } from '../diff/counts.js';
import { Badge } from '../parts/badge.js';
import { Facts, Heading } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { commitText, legible } from '../parts/text.js';
import { Time } from '../parts/time.js';
import { runPath } from '../shell/location.js';
import { runTitle } from './titles.js';

export function WaitingScreen(): VNode {
  const waiting = useResource((signal) => getList<RunItem>('/v1/runs?waitingForMe=true', signal), [], 5000);
  return (
    <>
      <Heading title="Waiting for me" />
      <Loaded resource={waiting}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title="Nothing is waiting for you">
              A run that needs your approval will appear here. <a href="/runs">See all runs.</a>
            </Empty>
          ) : (
            <ul class="inbox">
              {items.map((run) => (
                <WaitingRun key={run.runId} run={run} />
              ))}
            </ul>
          )
        }
      </Loaded>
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
          Where: [...new Set(clusters.map(({ cluster }) => cluster))].join(', '),
          Commit: source.commit && <code>{commitText(source)}</code>,
          Started: <Time at={run.startedAt} />,
          Expires: approval && <Time at={approval.expiresAt} />,
          Needs: approval && counted(approval.missing, 'approval'),
        }}
      />
    </li>
  );
}
