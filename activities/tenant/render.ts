import type { Incarnation } from '../../model/controller/kind.js';
import type { StatusCause } from '../../model/controller/status.js';
import { invalidInput } from '../../model/failure.js';
import { display, refTo } from '../../model/kubernetes/object.js';
import type { Release } from '../../model/release/release.js';
import type { Bundle, Item } from '../../model/render/bundle.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { type RolloutOptions, settleOptions } from '../../model/run/request.js';
import type { Rotation } from '../../model/tenant/audit.js';
import { belongsTo, tenantRelease } from '../../model/tenant/kind.js';
import { asRotation, claimsOf } from '../../model/tenant/objects.js';
import { type Holdings, homeOf } from '../../model/tenant/state.js';
import type { Target } from '../../model/tenant/target.js';
import { listed } from '../../model/text/words.js';
import { storeRendered } from '../controller/store-rendered.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal } from '../lifecycle.js';
import { loadOwnRevision } from '../release/load-revision.js';
import { readInventory, readRecord } from '../release/record.js';
import { fitToClaims } from './claim-growth.js';
import { disposableNamespaces } from './data.js';
import { recordNamespace } from './records.js';
import { currentRevision } from './revisions.js';
import { openTenantCluster, settingsOf } from './settings.js';
import { poolNamed, renderMember, renderTarget } from './templates.js';

export type Prepared =
  | { rendered: ArtifactRef; outputs?: Record<string, string>; grows?: boolean; refusal?: undefined }
  | { refusal: StatusCause };

/** The tenant's objects, as the source of a deploy. `upgrade` is whether it has been deployed before. */
export async function renderTenant(
  deps: Dependencies,
  {
    target,
    rollBack,
    upgrade = false,
    ...own
  }: Holdings & { target: Target; rollBack: boolean; upgrade?: boolean },
): Promise<Prepared> {
  const { items: all, findings, outputs } = await renderTarget(deps, own, target, upgrade);
  const foreign = await foreignClaims(deps, own.tenant, all);
  if (foreign) return { refusal: foreign };
  const { items, grows, refusal } = await fitToClaims(await openTenantCluster(deps), own.tenant, all);
  if (refusal) return { refusal };
  const content = { items, findings, provenance: { version: target.members[0].version } };
  const options = { rollbackOnFailure: rollBack, settle: settingsOf(deps).settle };
  return { rendered: await store(deps, own, 'tenant', content, options), outputs, grows };
}

/** The Job of one rotation. It has a release of its own, in which it replaces the Job before it. */
export async function renderRotation(
  deps: Dependencies,
  { settings, id, last, tenant, keyspace, home, ...member }: Rotation & { id: string; last: boolean },
): Promise<ArtifactRef> {
  const own = { tenant, keyspace, home };
  const { auditRotation: template, ...pool } = poolNamed(deps, member.pool);
  if (!template)
    throw invalidInput({ place: `tenants.pools.${pool.name}.auditRotation`, cause: 'is not set' });
  const storage = { uri: '', role: '', secretRef: { name: '' }, ...settings.storage };
  const values = { auditLog: { ...settings, storage, last } };
  const from = await currentRevision(deps, { ...pool, template });
  const { items, findings } = await renderMember(deps, own, { ...member, group: '' }, from, { values });
  const content = { items: asRotation(tenant, items, id), findings, provenance: {} };
  return store(deps, own, 'audit', content, { keepRevisions: 1 });
}

/** Only a plan is made for a tenant that has no home yet. */
function releaseOf(deps: Dependencies, own: Holdings, part: 'tenant' | 'audit'): Release {
  return tenantRelease(own.tenant, homeOf(own) ?? recordNamespace(deps), part);
}

function store(
  deps: Dependencies,
  own: Holdings,
  part: 'tenant' | 'audit',
  content: Pick<Bundle, 'items' | 'findings' | 'provenance'>,
  options: Partial<RolloutOptions>,
): Promise<ArtifactRef> {
  const { cluster, timeout, failureGrace } = settingsOf(deps);
  return storeRendered(
    deps,
    { release: releaseOf(deps, own, part), cluster, origin: 'tenant', ...content },
    { timeout, failureGrace, ...options },
  );
}

/** A StatefulSet mounts any claim of the right name, even one that holds another customer's data. */
async function foreignClaims(
  deps: Dependencies,
  tenant: Incarnation,
  items: Item[],
): Promise<StatusCause | undefined> {
  const cluster = await openTenantCluster(deps);
  const live = await cluster.getMany(claimsOf(items.map(({ object }) => object)), { signal: abortSignal() });
  const foreign = [...live.values()].filter((claim) => !belongsTo(tenant, claim));
  if (foreign.length === 0) return undefined;
  const message = `would mount claims that are not its own, such as those of an earlier tenant of this name: ${listed(foreign.map(display))}; fix: delete them, or choose another name`;
  return { reason: 'RetainedClaims', message };
}

export interface FromRecordInput extends Holdings {
  operation: 'suspend' | 'destroy' | 'repair';
  part?: 'tenant' | 'audit';
  skipHooks?: boolean;
  retainClaims?: boolean;
}

/** A deploy's `rendered` source, made from the release record alone. Undefined when there is no record. */
export async function tenantFromRecord(
  deps: Dependencies,
  input: FromRecordInput,
): Promise<ArtifactRef | undefined> {
  const { tenant, operation, part = 'tenant' } = input;
  const { cluster, timeout, failureGrace, skipCleanup, retainClaims } = settingsOf(deps);
  const release = releaseOf(deps, input, part);
  const skipHooks =
    operation === 'destroy' && (input.skipHooks || skipCleanup || (await lostNamespace(deps, release)));
  const rendered = await loadOwnRevision(deps, { release, cluster, operation, origin: 'tenant', skipHooks });
  const takesData = operation === 'destroy' && part === 'tenant' && !(input.retainClaims ?? retainClaims);
  const deleteProtected = takesData ? await disposableNamespaces(deps, tenant, release) : [];
  const options = settleOptions(rendered?.options ?? {}, {
    timeout,
    failureGrace,
    allowMassPrune: true,
    deleteProtected,
  });
  return rendered && deps.artifacts.put('rendered', { ...rendered, options });
}

/** No hook can run in a pool that is gone, and a broken pool must not block a deletion. */
async function lostNamespace(deps: Dependencies, release: Release): Promise<boolean> {
  const cluster = await openTenantCluster(deps);
  const inventory = await readInventory(cluster, await readRecord(cluster, release));
  const names = new Set(inventory.flatMap(({ ref }) => ref.metadata.namespace ?? []));
  const live = await cluster.getMany([...names].map((name) => refTo('v1', 'Namespace', name)));
  return live.size < names.size || [...live.values()].some(({ metadata }) => metadata.deletionTimestamp);
}
