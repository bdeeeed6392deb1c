// What a plan takes from the other releases of its stack.
import { callerOf } from '../../model/access/attestation.js';
import { covers } from '../../model/access/coverage.js';
import { groupKind, identity, type KubeObject } from '../../model/kubernetes/object.js';
import { confined } from '../../model/follow/mandate.js';
import { LABELS } from '../../model/kubernetes/names.js';
import { type Finding, findingOf } from '../../model/plan/finding.js';
import type { Intent, Plan, Removal } from '../../model/plan/plan.js';
import type { Supplied } from '../../model/preflight/check.js';
import { releaseKey } from '../../model/release/release.js';
import type { Bundle } from '../../model/render/bundle.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { matchesGlob } from '../../model/text/patterns.js';
import type { Dependencies } from '../dependencies.js';
import { unlessForbidden } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { ownPlan } from '../release/authorize.js';

/** The plan of a release that comes first, and whether the run has carried it out. */
export interface PlannedNeed {
  plan: ArtifactRef;
  done: boolean;
}

export async function suppliedBy(
  deps: Dependencies,
  cluster: Cluster,
  needs: readonly PlannedNeed[] = [],
): Promise<Supplied> {
  const plans = await Promise.all(needs.map(({ plan }) => ownPlan(deps, plan)));
  const pending = plans.filter(({ verdict }, index) => verdict !== 'unchanged' && !needs[index]?.done);
  const writes = pending
    .flatMap((plan) => plan.writes)
    .filter(({ action, hook }) => action !== 'unchanged' && !hook?.deleteOn.includes('succeeded'));
  const removed = pending.flatMap(({ removals }) =>
    removals.flatMap(({ ref, action }) => (action === 'delete' ? ref : [])),
  );
  const existing = [...writes.flatMap(({ object, uid }) => (uid ? object : [])), ...removed];
  const live = (await cluster.getMany(existing).catch(unlessForbidden)) ?? new Map<string, KubeObject>();
  const created = writes.filter(({ object, uid }) => object.kind === 'Namespace' && !uid);
  return {
    objects: plans.flatMap((plan) => plan.writes.map(({ object }) => object)),
    intents: writes.map(({ object, action }): Intent => ({
      object,
      action,
      wave: -1,
      live: live.get(identity(object)),
    })),
    deletions: removed.flatMap((ref) => live.get(identity(ref)) ?? []),
    controllerKinds: plans.flatMap(({ declarations }) => declarations.preflight.controllerKinds),
    namespaces: [
      ...created.map(({ object }) => object.metadata.name),
      ...pending.flatMap(({ createsNamespace, release }) => (createsNamespace ? release.namespace : [])),
    ],
    changes: pending.length > 0,
  };
}

/** The kinds that have no say in whether another object is admitted. */
const BYSTANDERS = ['ConfigMap', 'Secret', 'Service', 'Deployment.apps', 'StatefulSet.apps', 'Job.batch'];

export function foresees({ writes }: Plan, { changes, intents, deletions }: Supplied): boolean {
  const coming = [...intents.map(({ object }) => object), ...deletions];
  return (
    changes &&
    (writes.some(({ unverified }) => unverified) ||
      coming.some((object) => !BYSTANDERS.includes(groupKind(object))))
  );
}

/** To prune what another release is about to adopt would be to delete it and make it again. */
export async function spareWhatHasMoved(
  { artifacts }: Dependencies,
  { stack, cluster }: Bundle,
  removals: Removal[],
): Promise<void> {
  const doomed = removals.filter(({ action }) => action === 'delete');
  if (!stack?.owners || doomed.length === 0) return;
  const owners = await artifacts.get<Record<string, string>>('owners', stack.owners);
  for (const removal of doomed) {
    const owner = owners[`${cluster} ${identity(removal.ref)}`];
    if (owner && !removal.spent)
      Object.assign(removal, { action: 'leftover', note: `moves to ${owner}`, dependents: undefined });
  }
}

export async function stackFindings(
  deps: Dependencies,
  plan: Plan,
  cluster: Cluster,
  supplied: Supplied,
): Promise<Finding[]> {
  const departed = await departures(deps, plan, cluster);
  if (!plan.unrenderable) return departed;
  const finding = supplied.changes
    ? findingOf(plan, 'warn', 'needs', {
        message: `can be rendered only once its needs are deployed, and is checked and approved then. Now it says: ${plan.unrenderable}`,
        fix: 'nothing, if its needs supply that',
      })
    : findingOf(plan, 'block', 'needs', {
        message: `does not render, though its needs are deployed: ${plan.unrenderable}`,
        fix: 'correct the chart or its values',
      });
  return [finding, ...departed];
}

/** The releases that this stack has deployed, and no longer lists. */
async function departures(deps: Dependencies, plan: Plan, cluster: Cluster): Promise<Finding[]> {
  const { id, members } = plan.stack ?? {};
  if (!members) return [];
  const query = {
    apiVersion: 'v1',
    kind: 'Secret',
    labelSelector: `${LABELS.stack}=${id}`,
    metadataOnly: true,
  };
  const list = (namespace?: string) => cluster.list({ ...query, namespace }).catch(unlessForbidden);
  const known = [...new Set(members.map(({ namespace }) => namespace))];
  const heads = (await list()) ?? (await Promise.all(known.map(list))).flatMap((found) => found ?? []);
  const listed = new Set(members.map(releaseKey));
  const { namespaces: allowed = ['*'] } = confined(
    deps.clusters.policy(plan.cluster, plan.origin),
    plan.follower,
  );
  const scope = callerOf(plan)?.scope;
  return heads.flatMap(({ metadata: { name, namespace = '' } }) => {
    const release = { name: name.replace(/^windlass\./, ''), namespace };
    const isShown =
      allowed.some((pattern) => matchesGlob(pattern, namespace)) &&
      (!scope || covers(scope, { cluster: plan.cluster, namespace }));
    if (listed.has(releaseKey(release)) || !isShown) return [];
    return findingOf({ ...plan, release }, 'warn', 'stack', {
      message: 'has left the stack, and stays as it is',
      fix: `list it again, or remove it with: windlass destroy --name ${release.name} -n ${namespace}`,
    });
  });
}
