import type { Incarnation } from '../../model/controller/kind.js';
import type { StatusCause } from '../../model/controller/status.js';
import { sameValue } from '../../model/data/canonical.js';
import { WindlassError } from '../../model/failure.js';
import { display, identity, type KubeObject } from '../../model/kubernetes/object.js';
import type { Bundle, Item, Rendered } from '../../model/render/bundle.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { allowsNamespace } from '../../model/settings/policy.js';
import {
  claimsToGrow,
  claimsToMake,
  type Growth,
  hasClaims,
  isResized,
  sizeOf,
  withLiveSizes,
} from '../../model/tenant/claim-sizes.js';
import { belongsTo, tenantRelease } from '../../model/tenant/kind.js';
import { guardedWrite } from '../controller/guarded-write.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { abortSignal } from '../lifecycle.js';
import { readInventory, readRecord } from '../release/record.js';
import { ownClaims } from './data.js';
import { openTenantCluster, settingsOf } from './settings.js';

const resizing = (storage: string) => ({ metadata: {}, spec: { resources: { requests: { storage } } } });

/** What is to be done to the tenant's claims, so that they have the sizes that these objects want. */
async function workFor(
  cluster: Cluster,
  tenant: Incarnation,
  objects: KubeObject[],
): Promise<{ grow: Growth[]; make: KubeObject[] }> {
  const namespaces = [
    ...new Set(objects.filter(hasClaims).flatMap(({ metadata }) => metadata.namespace ?? [])),
  ];
  const claims = namespaces.length > 0 ? await ownClaims(cluster, tenant, namespaces) : [];
  return { grow: claimsToGrow(objects, claims), make: claimsToMake(objects, claims) };
}

export async function hasSmallClaims(
  cluster: Cluster,
  tenant: Incarnation,
  live: KubeObject[],
): Promise<boolean> {
  return (await workFor(cluster, tenant, live.filter(isResized))).grow.length > 0;
}

/** The API server knows whether the class expands, and whether a quota has room. */
function asRefusal({ claim, size }: Growth, error: unknown): StatusCause {
  if (!isApiError(error) || error.retryable) throw error;
  const message = `${display(claim)} cannot grow from ${sizeOf(claim) ?? 'nothing'} to ${size}: ${error.detail}`;
  return {
    reason: 'ClaimCannotGrow',
    message: `${message}; fix: keep the size, or let its StorageClass expand`,
  };
}

/** The objects as the cluster can take them, and whether any claim must be grown or made besides. Writes nothing. */
export async function fitToClaims(
  cluster: Cluster,
  tenant: Incarnation,
  rendered: Item[],
): Promise<{ items: Item[]; grows: boolean; refusal?: StatusCause }> {
  const signal = abortSignal();
  const live = await cluster.getMany(rendered.map(({ object }) => object).filter(hasClaims), { signal });
  const items = rendered.map((item) => ({
    ...item,
    object: withLiveSizes(item.object, live.get(identity(item.object))),
  }));
  const { grow, make } = await workFor(
    cluster,
    tenant,
    items.map(({ object }) => object),
  );
  for (const growth of grow) {
    try {
      await cluster.patch(growth.claim, resizing(growth.size), { type: 'merge', dryRun: true, signal });
    } catch (error) {
      return { items, grows: false, refusal: asRefusal(growth, error) };
    }
  }
  return { items, grows: make.length > 0 || grow.some(({ deployed }) => !deployed) };
}

/**
 * Grows the claims of the tenant's StatefulSets to what is about to be deployed, or else to what has been. It comes
 * before the deploy, since a database with a full disk, or a new replica that copies one, would never become healthy.
 */
export async function growClaims(
  deps: Dependencies,
  { tenant, home, rendered }: { tenant: Incarnation; home: string; rendered?: ArtifactRef },
): Promise<StatusCause | undefined> {
  const [cluster, signal] = [await openTenantCluster(deps), abortSignal()];
  const release = tenantRelease(tenant, home, 'tenant');
  const policy = deps.clusters.policy(settingsOf(deps).cluster, 'tenant');
  // Growth cannot be taken back, so under an approval rule it follows the deploy that was approved.
  if (rendered && policy.approval) return undefined;
  const bundle = rendered && (await bundleOf(deps, rendered));
  if (bundle && (bundle.origin !== 'tenant' || !sameValue(bundle.release, release)))
    throw new WindlassError('PolicyDenied', "claims grow only to what their own tenant's templates ask");
  const deployed = async (): Promise<KubeObject[]> => {
    const refs = (await readInventory(cluster, await readRecord(cluster, release))).map(({ ref }) => ref);
    return [...(await cluster.getMany(refs, { signal })).values()];
  };
  const objects = bundle?.items.map(({ object }) => object) ?? (await deployed());
  const allowed = objects.filter(({ metadata }) => allowsNamespace(policy, metadata.namespace ?? ''));
  const { grow, make } = await workFor(cluster, tenant, allowed);

  for (const growth of grow.filter((each) => !each.deployed)) {
    const decide = (live: KubeObject) =>
      belongsTo(tenant, live) && claimsToGrow(allowed, [live]).length > 0
        ? { patch: resizing(growth.size) }
        : undefined;
    try {
      await guardedWrite(cluster, growth.claim, decide, signal);
    } catch (error) {
      return asRefusal(growth, error);
    }
  }
  for (const claim of make) {
    try {
      await cluster.create(claim, { signal });
    } catch (error) {
      if (!isApiError(error, 'already-exists'))
        return asRefusal(
          { claim: { ...claim, spec: {} }, size: sizeOf(claim) ?? '', deployed: false },
          error,
        );
    }
  }
  return undefined;
}

async function bundleOf({ artifacts }: Dependencies, ref: ArtifactRef): Promise<Bundle | undefined> {
  const [first] = (await artifacts.get<Rendered>('rendered', ref)).clusters;
  return first && artifacts.get<Bundle>('bundle', first.bundle);
}
