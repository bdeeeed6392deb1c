import type { VNode } from 'preact';
import type { RevisionDiff } from '../../model/release/reads.js';
import { get, withQuery } from '../data/api.js';
import { useResource } from '../data/resource.js';
import { Changes } from '../diff/changes.js';
import { Form } from '../parts/form.js';
import { Heading, Section } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { navigate, type ReleasePlace, releasePath } from '../shell/location.js';
import { hasObjects, readRevisions } from './history.js';

export function RevisionDiffScreen({
  place,
  from,
  to,
}: {
  place: ReleasePlace;
  from?: string;
  to?: string;
}): VNode {
  const url = releasePath(place, '/diff');
  const diff = useResource((signal) => get<RevisionDiff>(withQuery(`/v1${url}`, { from, to }), signal), []);
  const revisions = useResource((signal) => readRevisions(place, signal), []).value?.filter(hasObjects);
  const choice = (label: string, name: string, chosen?: string): VNode => (
    <label>
      {label}
      <select name={name}>
        {revisions?.map(({ number, operation }) => (
          <option key={number} value={number} selected={String(number) === chosen}>
            {number}, {operation}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <>
      <Heading
        title={`Revision ${from} to ${to ?? 'the latest'}`}
        up={{ title: `${place.namespace}/${place.name}`, href: releasePath(place) }}
      />
      <div class="inline">
        {revisions && (
          <Form action="Compare" onSubmit={async (chosen) => navigate(withQuery(url, chosen))}>
            {choice('From', 'from', from)}
            {choice('To', 'to', to)}
          </Form>
        )}
      </div>
      <Section title="Changes">
        <Loaded resource={diff}>{({ changes }) => <Changes changes={changes} />}</Loaded>
      </Section>
    </>
  );
}
