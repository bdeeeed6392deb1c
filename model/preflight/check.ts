import { memoised } from '../data/keyed.js';
import { groupOf, identity, type Kind, type KubeObject, type ObjectRef } from '../kubernetes/object.js';
import type { Intent } from '../plan/plan.js';
import type { Bundle } from '../render/bundle.js';
import { dryRunWorkload, type PodDryRun } from './admission/dry-run.js';
import { POLICY_GROUP } from './admission/policies.js';
import { dryRunByShape } from './admission/shapes.js';
import { ClusterView } from './cluster-view.js';
import { providerClassesOf } from './demands.js';
import type { Lookups } from './lookups.js';
import { type Pull, pullsOf } from './registry/pulls.js';
import { type Supplier, suppliersOf } from './secret-suppliers.js';
import { SecretSupply } from './secret-supply.js';
import { type Workload, workloadsOf } from './workload.js';

/** Exactly what one cluster will receive, with the answers of the plan's dry run, which is not repeated. */
export interface PlannedDeploy {
  bundle: Omit<Bundle, 'items'>;
  /** Hooks that will run are included. */
  intents: Intent[];
  /** The live objects that this run will delete. */
  deletions: KubeObject[];
  /** Whether the release already has a record in this cluster. A first one takes a Secret from the quota. */
  recorded: boolean;
  supplied?: Supplied;
}

/** What the releases that come before this one in its stack bring. */
export interface Supplied {
  objects: KubeObject[];
  controllerKinds: Kind[];
  /** Whether any of them is still to change. The rest is what they are still to write, delete and create. */
  changes: boolean;
  intents: Intent[];
  deletions: KubeObject[];
  namespaces: string[];
}

/** What every check is given. */
export interface CheckContext extends PlannedDeploy {
  /** The intents that change something. */
  writes: Intent[];
  /** The webhooks and admission policies that this deploy changes or deletes. */
  changedPolicies: KubeObject[];
  lookups: Lookups;
  cluster: ClusterView;
  workloads: Workload[];
  supply: SecretSupply;
  /** What makes a Secret: an object of the bundle, or a class in the cluster that its pods mount. */
  supplier(secret: ObjectRef): Promise<Supplier | undefined>;
  dryRun(workload: Workload): Promise<PodDryRun>;
  pulls(): Promise<Pull[]>;
}

export function checkContext(deploy: PlannedDeploy, lookups: Lookups): CheckContext {
  const { bundle, intents, supplied } = deploy;
  const earlier = supplied?.intents ?? [];
  const deletions = [...(supplied?.deletions ?? []), ...deploy.deletions];
  const { namespace } = bundle.release;
  const cluster = new ClusterView([...earlier, ...intents], deletions, lookups);
  const objects = [...(supplied?.objects ?? []), ...intents.map(({ object }) => object)];
  const writes = intents.filter(({ action }) => action !== 'unchanged');
  const changed = [...[...earlier, ...writes].map(({ object }) => object), ...deletions];
  const byShape = dryRunByShape(lookups);
  const validated = ({ custom, intent }: Workload): boolean => !custom && !!intent.predicted;
  const inCluster = memoised(async (): Promise<Supplier[]> => {
    const mounted = context.workloads.flatMap(({ spec, namespace }) => providerClassesOf(spec, namespace));
    const classes = await Promise.all(mounted.map((ref) => cluster.get(ref)));
    return classes.flatMap((found) => (found ? suppliersOf(found) : []));
  });
  const context: CheckContext = {
    ...deploy,
    deletions,
    writes,
    changedPolicies: changed.filter(({ apiVersion }) => groupOf(apiVersion) === POLICY_GROUP),
    lookups,
    cluster,
    workloads: intents.flatMap((intent) => workloadsOf(intent, namespace)),
    supply: new SecretSupply({ objects, declarations: bundle.declarations, namespace }),
    supplier: async (secret) =>
      context.supply.supplier(secret) ??
      (secret.kind === 'Secret' && !context.supply.renders(secret)
        ? (await inCluster()).find((each) => identity(each.secret) === identity(secret))
        : undefined),
    dryRun: memoised(
      (workload) =>
        dryRunWorkload(workload, cluster, validated(workload) ? byShape : (pod) => lookups.dryRunPod(pod)),
      (workload) => workload,
    ),
    pulls: memoised(() => pullsOf(context)),
  };
  return context;
}
