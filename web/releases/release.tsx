import type { VNode } from 'preact';
import type { ReleaseView } from '../../model/api/resources.js';
import type { ReleaseSummary } from '../../model/release/reads.js';
import { get } from '../data/api.js';
import { type Resource, useResource } from '../data/resource.js';
import { useMay } from '../data/session.js';
import { Facts, Heading } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/states.js';
import { commitText, legible } from '../parts/text.js';
import { Time } from '../parts/time.js';
import { runTitle } from '../runs/titles.js';
import { type ReleasePlace, releasePath, runPath } from '../shell/location.js';
import { DriftSection } from './drift.js';
import { versionsAmong } from './environments.js';
import { History } from './history.js';
import { Standing, Versions } from './versions.js';

function useRelease(place: ReleasePlace): Resource<ReleaseView> {
  return useResource((signal) => get<ReleaseView>(`/v1${releasePath(place)}`, signal), [], 15_000);
}

export function ReleaseScreen({ place }: { place: ReleasePlace }): VNode {
  const status = useRelease(place);
  const release = status.value?.releases[0];
  const environment = release?.provenance.environment;
  const may = useMay();
  return (
    <>
      <Heading
        title={`${place.name} in ${environment ?? place.namespace}`}
        up={{ title: 'Releases', href: '/releases' }}
      >
        {release && <Standing release={release} />}
        {environment && may('deploy', release) && (
          <a class="button" href={releasePath(release, '/promote')}>
            Promote…
          </a>
        )}
      </Heading>
      <Loaded resource={status}>
        {({ runs, unreadable }) => (
          <>
            {runs.map((run) => (
              <Notice key={run.runId} tone="busy" title="A run is open">
                <a href={runPath(run.id)}>{runTitle(run, environment)}</a>
                {run.message && `: ${legible(run.message)}`}
              </Notice>
            ))}
            {unreadable.map(({ message }) => (
              <Notice tone="bad" title="The release's record cannot be read">
                {message}
              </Notice>
            ))}
            {release && <Deployed release={release} />}
          </>
        )}
      </Loaded>
    </>
  );
}

function Deployed({ release }: { release: ReleaseSummary }): VNode {
  const { provenance, unhealthy, revision } = release;
  const versions = versionsAmong(release, []);
  return (
    <>
      {unhealthy.length > 0 && (
        <Notice tone={release.health === 'failed' ? 'bad' : 'warn'} title="Not healthy">
          {unhealthy.map(({ object = '', message }) => (
            <p class="prose">{legible(`${object} ${message}`.trim())}</p>
          ))}
        </Notice>
      )}
      <div class="card about">
        <Facts
          of={{
            Namespace: release.namespace,
            Cluster: release.cluster,
            Revision: revision,
            Commit: provenance.commit && <code title={provenance.commit}>{commitText(provenance)}</code>,
            'Promoted from': provenance.promotedFrom,
            Deployed: <Time at={release.at} />,
            Versions: versions.length > 0 && <Versions of={versions} most={12} />,
          }}
        />
      </div>
      {release.lastGood && <DriftSection place={release} revision={revision} />}
      <History release={release} />
    </>
  );
}
