import { Context } from '@temporalio/activity';
import type { Incarnation } from '../../model/controller/kind.js';
import type { StatusCause } from '../../model/controller/status.js';
import { invalidInput } from '../../model/failure.js';
import { display, type Fields, refTo } from '../../model/kubernetes/object.js';
import type { Finding } from '../../model/plan/finding.js';
import type { Release } from '../../model/release/release.js';
import type { Bundle, Item } from '../../model/render/bundle.js';
import { mergeValues } from '../../model/render/values.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { type RolloutOptions, settleOptions } from '../../model/run/request.js';
import type { Rotation } from '../../model/tenant/audit.js';
import { type Keyspace, withoutToken } from '../../model/tenant/keyspace.js';
import { belongsTo, tenantRelease } from '../../model/tenant/kind.js';
import { asRotation, claimsOf, joinMembers } from '../../model/tenant/objects.js';
import type { Target, TenantMember } from '../../model/tenant/target.js';
import { listed } from '../../model/text/words.js';
import { storeRendered } from '../controller/store-rendered.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal, callingRun } from '../lifecycle.js';
import { loadOwnRevision } from '../release/load-revision.js';
import { readInventory, readRecord } from '../release/record.js';
import { renderTemplate } from '../render/template.js';
import { disposableNamespaces } from './data.js';
import { readKeyspace } from './keyspaces.js';
import { currentRevision, loadRevision } from './revisions.js';
import { openTenantCluster, settingsOf } from './settings.js';

export type Prepared = { rendered: ArtifactRef; refusal?: undefined } | { refusal: StatusCause };

interface Own {
  tenant: Incarnation;
  keyspace: Keyspace;
  /** Whether it has been deployed before. */
  upgrade?: boolean;
}

/** Renders the pools' templates, for the tenant and once per resource group, into one bundle. */
export async function renderTenant(
  deps: Dependencies,
  { target, rollBack, ...own }: Own & { target: Target; rollBack: boolean },
): Promise<Prepared> {
  const { settle } = settingsOf(deps);
  const parts = [];
  for (const member of target.members)
    parts.push(await renderMember(deps, own, member, 'template', target.values));
  const items = joinMembers(own.tenant, parts);
  const refusal = await foreignClaims(deps, own.tenant, items);
  if (refusal) return { refusal };
  const findings = parts.flatMap((part) => part.findings);
  const content = { items, findings, provenance: { version: target.members[0].version } };
  return { rendered: await store(deps, own, 'tenant', content, { rollbackOnFailure: rollBack, settle }) };
}

/** The Job of one rotation. It has a release of its own, in which it replaces the Job before it. */
export async function renderRotation(
  deps: Dependencies,
  { settings, id, last, tenant, keyspace, ...member }: Rotation & { id: string; last: boolean },
): Promise<ArtifactRef> {
  const own = { tenant, keyspace };
  const storage = { uri: '', role: '', secretRef: { name: '' }, ...settings.storage };
  const values = { auditLog: { ...settings, storage, last } };
  const rendered = await renderMember(deps, own, { ...member, group: '' }, 'auditRotation', values);
  const content = {
    items: asRotation(tenant, rendered.items, id),
    findings: rendered.findings,
    provenance: {},
  };
  return store(deps, own, 'audit', content, { keepRevisions: 1 });
}

async function renderMember(
  deps: Dependencies,
  { tenant, keyspace, upgrade = false }: Own,
  { group, pool: poolName, version, revision, replicas }: Omit<TenantMember, 'namespace'>,
  which: 'template' | 'auditRotation',
  given: Fields,
): Promise<{ group: string; items: Item[]; findings: Finding[] }> {
  // The namespace and the template are the worker's word, whatever workflow has asked.
  const { cluster, pools } = settingsOf(deps);
  const pool = pools.find(({ name }) => name === poolName);
  const fix = 'add it, or move the tenant';
  if (!pool) throw invalidInput({ place: 'tenants.pools', cause: `no longer has "${poolName}"`, fix });
  const template = pool[which];
  if (!template) throw invalidInput({ place: `tenants.pools.${pool.name}.${which}`, cause: 'is not set' });
  const from = await (revision
    ? loadRevision(deps, pool, revision)
    : currentRevision(deps, { ...pool, template }));
  const bound = await readKeyspace(await openTenantCluster(deps), tenant, keyspace);
  const fullName = group ? `${tenant.name}-${group}` : tenant.name;
  const own = { name: tenant.name, group, fullName, replicas, version, pool: pool.name, keyspace: bound };
  const values = { ...mergeValues(from.values, given), tenant: own };
  const release = { name: fullName, namespace: from.namespace };
  const runId = `${callingRun().runId}/${Context.current().info.activityId}/${group}`;
  const input = {
    template: from.template,
    pack: from.pack,
    release,
    cluster,
    values,
    upgrade,
    runId,
    signal: abortSignal(),
  };
  try {
    return { group, ...(await renderTemplate(deps, input)) };
  } catch (error) {
    throw withoutToken(error, bound.token);
  }
}

function store(
  deps: Dependencies,
  { tenant, keyspace }: Own,
  part: 'tenant' | 'audit',
  content: Pick<Bundle, 'items' | 'findings' | 'provenance'>,
  options: Partial<RolloutOptions>,
): Promise<ArtifactRef> {
  const release = tenantRelease(tenant, keyspace.namespace, part);
  const { cluster, timeout, failureGrace } = settingsOf(deps);
  return storeRendered(
    deps,
    { release, cluster, origin: 'tenant', ...content },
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

export interface FromRecordInput {
  tenant: Incarnation;
  keyspace: Keyspace;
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
  const { tenant, keyspace, operation, part = 'tenant' } = input;
  const { cluster, timeout, failureGrace, skipCleanup, retainClaims } = settingsOf(deps);
  const release = tenantRelease(tenant, keyspace.namespace, part);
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
