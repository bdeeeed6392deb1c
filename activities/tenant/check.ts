import { shortened, type StatusCause } from '../../model/controller/status.js';
import { WindlassError } from '../../model/failure.js';
import { display } from '../../model/kubernetes/object.js';
import type { TenantSpec } from '../../model/tenant/spec.js';
import { type DeployedTenant, homeOf } from '../../model/tenant/state.js';
import { moveRefused, namespacesOf, type Target } from '../../model/tenant/target.js';
import type { Dependencies } from '../dependencies.js';
import { fitToClaims } from './claim-growth.js';
import { ownClaims } from './data.js';
import { poolsWithReservation } from './reservations.js';
import type { PoolRevision } from './revisions.js';
import { openTenantCluster, settingsOf } from './settings.js';
import { missingPlan, poolNamed, renderTarget, revisionFor } from './templates.js';

const SCHEMA_VIOLATION = /don't meet the specifications/;

/** A chart that is packed or pulled shows its schema only to Helm. */
function mayHaveSchema({ template, pack }: PoolRevision): boolean {
  return (
    Array.isArray(template) || [...pack.files.keys()].some((key) => /(values\.schema\.json|\.tgz)$/.test(key))
  );
}

/**
 * Why the spec could never be deployed. What is wrong with the pool itself is no fault of the spec, which is then
 * accepted, and deployed once the pool is mended.
 */
export async function checkSpec(
  deps: Dependencies,
  deployed: DeployedTenant,
  spec: TenantSpec,
  target: Target,
): Promise<StatusCause | undefined> {
  if (spec.encryptKeyspace && !deployed.keyspace && (deployed.home || !settingsOf(deps).keyspaces))
    return { reason: 'InvalidSpec', message: 'spec.encryptKeyspace: this worker gives tenants no keyspaces' };
  const move = deployed.applied ? undefined : await checkEarlyMove(deps, deployed, spec, target);
  if (move) return move;
  const cluster = await openTenantCluster(deps);
  try {
    const revisions = await Promise.all(target.members.map((member) => revisionFor(deps, deployed, member)));
    const lack = missingPlan(target, revisions[0] as PoolRevision, poolNamed(deps, target.members[0].pool));
    if (lack) return { reason: 'UnknownPlan', message: `spec.plan: ${lack}` };
    const claims = deployed.applied ? await ownClaims(cluster, deployed.tenant, namespacesOf(target)) : [];
    if (claims.length === 0 && !revisions.some(mayHaveSchema)) return undefined;
    const { items } = await renderTarget(deps, deployed, target, deployed.applied !== undefined);
    return claims.length > 0 ? (await fitToClaims(cluster, deployed.tenant, items)).refusal : undefined;
  } catch (error) {
    if (!(error instanceof WindlassError)) throw error;
    // Until it has a keyspace, the templates see a stand-in, which a schema may refuse.
    const blamesStandIn = !homeOf(deployed) && /tenant[./]keyspace/.test(error.message);
    if (!SCHEMA_VIOLATION.test(error.message) || blamesStandIn) return undefined;
    return { reason: 'InvalidValues', message: shortened(`spec.values: ${error.message}`) };
  }
}

/** A tenant that has not been healthy yet, or whose workflow was terminated, is where its name is reserved. */
async function checkEarlyMove(
  deps: Dependencies,
  { tenant, mayMove }: DeployedTenant,
  { allowMove }: TenantSpec,
  { members }: Target,
): Promise<StatusCause | undefined> {
  if (mayMove || allowMove) return undefined;
  const held = await poolsWithReservation(deps, tenant);
  const left = held.find(({ namespace }) => !members.some((member) => member.namespace === namespace));
  const entered = members.find(({ namespace }) => !held.some((pool) => pool.namespace === namespace));
  if (!left || !entered) return undefined;
  const claims = await ownClaims(await openTenantCluster(deps), tenant, [left.namespace]);
  const move = `the tenant from pool ${left.name} to ${entered.pool}`;
  return claims.length > 0 ? moveRefused([move], claims.slice(0, 20).map(display)) : undefined;
}
