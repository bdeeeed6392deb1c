import type { VNode } from 'preact';
import type { RunView } from '../../model/api/runs.js';
import { grouped } from '../../model/data/keyed.js';
import type { CheckStatus } from '../../model/gates/measurement.js';
import { Badge } from '../parts/badge.js';
import { Section } from '../parts/layout.js';
import { legible } from '../parts/text.js';

/** Each stage with its clusters and its checks. A run of one release in one cluster needs this only for checks. */
export function Stages({ run: { clusters, checks = [] } }: { run: RunView }): VNode | null {
  if (clusters.length < 2 && checks.length === 0) return null;
  const stages = [...grouped(clusters, ({ stage = 1 }) => String(stage))].sort(
    ([a], [b]) => Number(a) - Number(b),
  );
  return (
    <Section title="Stages">
      <ol class="stages">
        {stages.map(([number, members]) => (
          <li key={number} class="card">
            <h3>Stage {number}</h3>
            {members.map(({ cluster, release, outcome, revision }) => (
              <div class="row">
                <span>
                  {release ? `${release} in ${cluster}` : cluster}
                  {revision && <span class="muted"> · revision {revision}</span>}
                </span>
                <Badge state={outcome} />
              </div>
            ))}
            {checks
              .filter((check) => members.some(({ cluster }) => check.clusters.includes(cluster)))
              .map((check) => (
                <Check check={check} />
              ))}
          </li>
        ))}
      </ol>
    </Section>
  );
}

export function Check({ check }: { check: CheckStatus }): VNode {
  const { name, outcome, planned, passed, failed, failureLimit, measurements } = check;
  const taken = passed + failed;
  return (
    <div class="check">
      <div class="row">
        <strong>{name}</strong>
        <Badge state={outcome} />
      </div>
      <progress value={taken} max={Math.max(planned, taken)} aria-label={`Measurements of ${name}`} />
      <p class="muted">
        {taken} of {Math.max(planned, taken)} measured
        {failed > 0 && `, ${failed} failed, limit ${failureLimit}`}
      </p>
      <ol class="measurements">
        {measurements.toReversed().map(({ at, passed, message }) => (
          <li key={at} class={passed ? 'good' : 'bad'}>
            <time dateTime={at}>{new Date(at).toLocaleTimeString()}</time>
            <b>{passed ? 'passed' : 'failed'}</b>
            <span>{legible(message)}</span>
          </li>
        ))}
      </ol>
    </div>
  );
}
