import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ReleaseSummary } from '../../model/release/reads.js';
import { getList, withQuery } from '../data/api.js';
import { useResource } from '../data/resource.js';
import { Form } from '../parts/form.js';
import { Heading } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { planFirst } from '../runs/plan-first.js';
import { type ReleasePlace, releasePath } from '../shell/location.js';
import { sideBySide, versionsAmong } from './environments.js';
import { readRevisions } from './history.js';
import { Versions } from './versions.js';

export function PromoteScreen({ place }: { place: ReleasePlace }): VNode {
  const url = withQuery('/v1/releases', { name: place.name, allClusters: true });
  const namesakes = useResource((signal) => getList<ReleaseSummary>(url, signal), []);
  return (
    <>
      <Heading
        title={`Promote ${place.name}`}
        up={{ title: `${place.namespace}/${place.name}`, href: releasePath(place) }}
      />
      <Loaded resource={namesakes}>
        {({ items }) => {
          const all = sideBySide(items)[0]?.[1].filter(({ provenance }) => provenance.environment) ?? [];
          const origin = all.find(
            ({ namespace, cluster }) =>
              namespace === place.namespace && cluster === (place.cluster ?? cluster),
          );
          if (origin) return <Promotion origin={origin} all={all} />;
          return (
            <Empty title="There is nothing to promote">
              Only an environment of a project can be promoted.
            </Empty>
          );
        }}
      </Loaded>
    </>
  );
}

/** The id of the run that last brought the project's files, which a rollback does not. */
async function lastDeployOf(release: ReleaseSummary): Promise<string> {
  const deploy = (await readRevisions(release)).find(({ operation }) => operation === 'deploy');
  if (!deploy) throw new Error('The history has no deploy any more. Take the settings from git.');
  return deploy.id;
}

function Promotion({ origin, all }: { origin: ReleaseSummary; all: ReleaseSummary[] }): VNode {
  const from = origin.provenance.environment;
  const isOther = ({ provenance }: ReleaseSummary): boolean => provenance.environment !== from;
  const known = [...new Set(all.filter(isOther).map(({ provenance }) => provenance.environment))];
  const [environment, setEnvironment] = useState(
    all.slice(all.indexOf(origin)).find(isOther)?.provenance.environment ?? '',
  );
  const target = all.find((each) => isOther(each) && each.provenance.environment === environment);
  const { repository, path } = (target ?? origin).provenance;
  const [usesGit, setUsesGit] = useState(false);

  const plan = async ({ url, ref, folder }: Record<string, string>): Promise<void> =>
    planFirst({
      title: `Promote ${from} to ${environment}`,
      url: '/v1/promotions',
      request: {
        source: usesGit
          ? { git: { url, ref: ref || undefined, path: folder || undefined } }
          : { run: await lastDeployOf(target ?? origin) },
        environment,
        promote: { from },
      },
    });

  return (
    <div class="card narrow">
      <Form action="Plan the promotion" primary onSubmit={plan}>
        <p>
          What runs in <strong>{from}</strong> is deployed with the values and the rules of the other
          environment. You see the plan before anything is written.
        </p>
        <Versions of={versionsAmong(origin, target ? [target] : [])} most={12} />
        <label>
          To the environment
          <input
            list="environments"
            required
            value={environment}
            onInput={({ currentTarget }) => setEnvironment(currentTarget.value.trim())}
          />
        </label>
        <datalist id="environments">
          {known.map((name) => (
            <option value={name} />
          ))}
        </datalist>
        <fieldset>
          <legend>Take its settings</legend>
          <label class="choice">
            <input type="radio" name="settings" checked={!usesGit} onChange={() => setUsesGit(false)} />
            From the last deploy of {target ? environment : from}
          </label>
          <label class="choice">
            <input type="radio" name="settings" checked={usesGit} onChange={() => setUsesGit(true)} />
            From git
          </label>
        </fieldset>
        {usesGit && (
          <>
            <label>
              Repository
              <input name="url" required defaultValue={repository} />
            </label>
            <label>
              Branch, tag or commit
              <input name="ref" placeholder="The default branch" />
            </label>
            <label>
              Folder of the project
              <input name="folder" defaultValue={path} placeholder="The root" />
            </label>
          </>
        )}
      </Form>
    </div>
  );
}
