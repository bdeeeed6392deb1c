// How a caller's grants bound a run. A render knows releases and clusters, and only a plan knows each object's place.
import { sha256Hex } from '../data/canonical.js';
import { WindlassError } from '../failure.js';
import { display, type ObjectRef, refTo } from '../kubernetes/object.js';
import { type Finding, findingOf } from '../plan/finding.js';
import { handedRefs } from '../plan/handover.js';
import { furtherJobs } from '../plan/jobs.js';
import type { Plan } from '../plan/plan.js';
import { touched } from '../plan/violations.js';
import { declaredRef } from '../preflight/secret-supply.js';
import { type Release, releaseKey } from '../release/release.js';
import type { Caller } from './attestation.js';
import { covers, describePlace, EVERYWHERE, type Place } from './coverage.js';

const namespaceOf = ({ metadata }: ObjectRef): string => metadata.namespace || EVERYWHERE;

function beyond({ name }: Caller, place: Place): Pick<Finding, 'message' | 'fix'> {
  const isClusterScoped = place.namespace === EVERYWHERE;
  return {
    message: `is ${isClusterScoped ? 'cluster-scoped' : `in ${describePlace(place)}`}, which is beyond the grants of ${name}`,
    fix: `leave it out, or ask who runs the server for a grant on ${describePlace(place)}`,
  };
}

/** Throws unless the caller, if there is one, may work on the release and on these objects. */
export function checkScope(
  given: Caller | undefined,
  { cluster, release }: { cluster: string; release: Release },
  objects: readonly ObjectRef[] = [],
): void {
  const reached = [
    { what: `release ${releaseKey(release)}`, namespace: release.namespace },
    ...objects.map((object) => ({ what: display(object), namespace: namespaceOf(object) })),
  ];
  const found = given && reached.find(({ namespace }) => !covers(given.scope, { cluster, namespace }));
  if (!found) return;
  const { message, fix } = beyond(given, { cluster, namespace: found.namespace });
  throw new WindlassError('PolicyDenied', `${found.what} ${message}\n  fix: ${fix}`);
}

/** What a project has preflight or the wait read, though it does not write it. */
function declaredRefs({ declarations: { secrets, wait }, release }: Plan): ObjectRef[] {
  const { namespace } = release;
  return [...secrets.map((secret) => declaredRef(secret, namespace)), ...furtherJobs(wait, namespace)];
}

/** `stored` is all that the revision would keep: its hooks may be started by later runs, under other bounds. */
export function scopeFindings(
  given: Caller | undefined,
  plan: Plan,
  stored: readonly ObjectRef[],
): Finding[] {
  if (!given) return [];
  const { cluster, release, inherited = [], chartNamespaces = [] } = plan;
  const refs = [...touched(plan), ...stored, ...inherited.map(({ ref }) => ref), ...declaredRefs(plan)];
  const reached = [
    { ref: undefined, namespace: release.namespace },
    ...chartNamespaces.map((namespace) => ({ ref: refTo('v1', 'Namespace', namespace), namespace })),
    ...refs.map((ref) => ({ ref, namespace: namespaceOf(ref) })),
  ];
  return reached
    .filter(({ namespace }) => !covers(given.scope, { cluster, namespace }))
    .map(({ ref, namespace }) =>
      findingOf(plan, 'block', 'grant', { ref, ...beyond(given, { cluster, namespace }) }),
    );
}

/** A plan that is beyond its caller. Even "unchanged", or a digest, would confirm a guess at another team's Secret. */
export function withheld(plan: Plan): Plan {
  const nothing = {
    writes: [],
    removals: [],
    steps: [],
    charts: [],
    handover: undefined,
    deferred: undefined,
  };
  return { ...plan, ...nothing, verdict: 'blocked', digest: `sha256:${sha256Hex(plan.claim.runId)}` };
}

/** The namespaces that a plan shows something of, and `*` if it changes what is cluster-scoped. */
export function namespacesOf(plan: Plan): string[] {
  const { release, writes, removals, handover, deferred = [] } = plan;
  const changed = [
    ...writes.flatMap(({ object, action }) => (action === 'unchanged' ? [] : object)),
    ...removals.flatMap(({ ref, action }) => (action === 'delete' ? ref : [])),
    ...deferred.map(({ object }) => object),
    ...handedRefs(handover),
  ];
  const shown = touched(plan).flatMap(({ metadata }) => metadata.namespace || []);
  return [...new Set([release.namespace, ...shown, ...changed.map(namespaceOf)])];
}
