import type { TenantPlanInput } from '../../activities/tenant/plan.js';
import type { RunStatus } from '../../model/run/status.js';
import { tenantPlanRequest } from '../../model/tenant/messages.js';
import { validated } from '../boundary.js';
import { runPipeline } from '../controller/child-deploy.js';
import { activities } from '../profiles.js';

/** What a spec would change in the cluster, for a tenant that exists or one that does not yet. Writes nothing. */
export function planTenant(input: unknown): Promise<RunStatus> {
  return planChange(validated(tenantPlanRequest, input));
}

export async function planChange(input: TenantPlanInput): Promise<RunStatus> {
  const name = `${input.namespace}/${input.name}`;
  const rendered = await activities('read', `Render ${name}`).renderTenantPlan(input);
  return runPipeline(rendered, `Plan ${name}`, { planOnly: true });
}
