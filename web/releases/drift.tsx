import pLimit from 'p-limit';
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Inspection } from '../../model/release/record.js';
import { listed } from '../../model/text/words.js';
import { get } from '../data/api.js';
import { type Resource, useResource } from '../data/resource.js';
import { ObjectDiff } from '../diff/object.js';
import { Badge } from '../parts/badge.js';
import { Portions, Section } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { type ReleasePlace, releasePath } from '../shell/location.js';

type Drift = Inspection['clusters'][number];

/** Each check tries a whole release against its cluster, so a long list takes turns. */
const inTurn = pLimit(2);

function useDrift(place: ReleasePlace, revision: number): Resource<Drift | undefined> {
  const url = `/v1${releasePath(place, '/drift')}`;
  return useResource(
    async (signal) => (await inTurn(() => get<Inspection>(url, signal))).clusters[0],
    [url, revision],
  );
}

/** Checks only once it has been scrolled to. */
export function DriftBadge(props: { place: ReleasePlace; revision: number }): VNode {
  const mark = useRef<HTMLSpanElement>(null);
  const [isSeen, setSeen] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (seen) => seen.some((each) => each.isIntersecting) && setSeen(true),
    );
    if (mark.current) observer.observe(mark.current);
    return () => observer.disconnect();
  }, []);
  return <span ref={mark}>{isSeen ? <CheckedDrift {...props} /> : <Badge state="checking drift" />}</span>;
}

function CheckedDrift({ place, revision }: { place: ReleasePlace; revision: number }): VNode {
  const { value, error } = useDrift(place, revision);
  if (value?.driftCount) return <Badge state={`${value.driftCount} drifted`} tone="warn" />;
  return <Badge state={value ? 'no drift' : error ? 'drift unknown' : 'checking drift'} />;
}

export function DriftSection({ place, revision }: { place: ReleasePlace; revision: number }): VNode {
  return (
    <Section title="Drift">
      <Loaded resource={useDrift(place, revision)}>{(found) => found && <Drifted {...found} />}</Loaded>
    </Section>
  );
}

function Drifted({ drift = [], leftovers = [] }: Drift): VNode {
  return (
    <>
      {drift.length === 0 ? (
        <p class="muted">The cluster matches the last good revision.</p>
      ) : (
        <Portions of={drift} size={20}>
          {(shown) => (
            <ul class="card objects">
              {shown.map(({ changedBy, ...found }) => (
                <ObjectDiff
                  key={found.object}
                  {...found}
                  tone="warn"
                  where={changedBy[0] && `by ${listed(changedBy)}`}
                  startsOpen
                />
              ))}
            </ul>
          )}
        </Portions>
      )}
      {drift.length > 0 && (
        <p class="muted">Each diff leads from the cluster back to the last good revision.</p>
      )}
      {leftovers.length > 0 && <p class="muted">Left over from earlier revisions: {listed(leftovers)}.</p>}
    </>
  );
}
