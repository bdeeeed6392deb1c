import type { WorkflowExecutionInfo } from '@temporalio/client';
import pLimit from 'p-limit';
import * as z from 'zod';
import { invalidInput, messageOf, parseInput, WindlassError } from '../model/failure.js';
import { nameInWorkflowId, openWorkflows, type ResourceName } from '../model/controller/kind.js';
import { quoted } from '../model/run/messages.js';
import { TENANT, tenantTaskQueue } from '../model/tenant/kind.js';
import {
  isLeaving,
  refusalShown,
  type TenantStatus,
  troubleShown,
  usesPool,
} from '../model/tenant/status.js';
import { listed } from '../model/text/words.js';
import { ifFound, translated } from './errors.js';
import type { Backend } from './backend.js';
import { getTenant, settledTenant, updateTenant } from './tenants.js';

const QUERIES_AT_ONCE = 8;

const filterOptions = z
  .strictObject({ phase: z.string(), pool: z.string(), namespace: z.string() })
  .partial();
const rollOptions = z.strictObject({
  pool: z.string(),
  batch: z.int().min(1).default(5),
  failureBudget: z.int().min(0).default(0),
  onTenant: z
    .custom<RollOptions['onTenant']>((given) => typeof given === 'function', 'expected a function')
    .optional(),
});

export interface TenantFilter {
  phase?: string;
  pool?: string;
  namespace?: string;
}

export interface TenantSummary extends ResourceName {
  phase: string;
  pool?: string;
}

/** From the search attributes, which may lag a moment. In a namespace without them, each tenant is asked. */
export async function listTenants(backend: Backend, given: TenantFilter = {}): Promise<TenantSummary[]> {
  const filter = parseInput(filterOptions, given);
  const terms = [openWorkflows(TENANT, tenantTaskQueue(backend.taskQueue))];
  const narrow = Object.entries({ WindlassPhase: filter.phase, WindlassPool: filter.pool })
    .filter(([, value]) => value !== undefined)
    .map(([name, value = '']) => `${name} = ${quoted(value)}`);
  const search = async (query: string[]): Promise<WorkflowExecutionInfo[]> => {
    const found = [];
    for await (const workflow of backend.temporal.workflow.list({ query: query.join(' AND ') }))
      found.push(workflow);
    return found;
  };
  const found = await translated(search([...terms, ...narrow])).catch((error: unknown) => {
    if (error instanceof WindlassError && error.type === 'InvalidInput') return translated(search(terms));
    throw error;
  });
  const summaries = await pLimit(QUERIES_AT_ONCE).map(found, (workflow) => summaryOf(backend, workflow));
  const fields = ['phase', 'pool', 'namespace'] as const;
  return summaries
    .flatMap((tenant) => tenant ?? [])
    .filter((tenant) =>
      fields.every((field) => filter[field] === undefined || tenant[field] === filter[field]),
    )
    .sort((a, b) => a.namespace.localeCompare(b.namespace) || a.name.localeCompare(b.name));
}

async function summaryOf(
  backend: Backend,
  workflow: WorkflowExecutionInfo,
): Promise<TenantSummary | undefined> {
  const name = nameInWorkflowId(workflow.workflowId);
  const attribute = (key: string) => workflow.typedSearchAttributes.get({ name: key, type: 'KEYWORD' });
  const phase = attribute('WindlassPhase');
  if (phase) return { ...name, phase, pool: attribute('WindlassPool') };
  // A workflow whose first update was refused has no tenant.
  const status = await ifFound(getTenant(backend, name));
  return status && { ...name, phase: status.phase, pool: status.pool };
}

export interface RollOptions {
  pool: string;
  /** How many tenants are upgraded at once. Default: 5. */
  batch?: number;
  /** How many may fail before no further batch starts. Default: 0. */
  failureBudget?: number;
  onTenant?(tenant: RolledTenant): void;
}

export interface RolledTenant extends ResourceName {
  outcome: 'upgraded' | 'unchanged' | 'failed' | 'skipped' | 'not-started';
  message: string;
}

export interface RollResult {
  /** The failure budget was exceeded. */
  stopped: boolean;
  tenants: RolledTenant[];
}

/** Takes a pool's current version and revision to its tenants. Safe to run again: those that have it are not touched. */
export async function rollPool(backend: Backend, options: RollOptions): Promise<RollResult> {
  const { pool, batch, failureBudget, onTenant } = parseInput(rollOptions, options);
  // The search attribute has a tenant's own pool only, and one of its groups may be in this one.
  const all = await pLimit(QUERIES_AT_ONCE).map(await listTenants(backend), (tenant) =>
    getTenant(backend, tenant),
  );
  if (!all.some((status) => usesPool(status, pool))) throw unusedPool(pool, all);
  const waiting = all
    .filter((status) => usesPool(status, pool) && !isLeaving(status))
    .map(({ namespace, name }) => ({ namespace, name }));
  const tenants: RolledTenant[] = [];
  const overBudget = (): boolean =>
    tenants.filter(({ outcome }) => outcome === 'failed').length > failureBudget;
  while (waiting.length > 0 && !overBudget()) {
    const rolled = waiting.splice(0, batch).map(async (name) => {
      const tenant = { ...name, ...(await rollTenant(backend, name, pool)) };
      onTenant?.(tenant);
      return tenant;
    });
    tenants.push(...(await Promise.all(rolled)));
  }
  const left = waiting.map((name) => ({
    ...name,
    outcome: 'not-started' as const,
    message: 'the failure budget is spent',
  }));
  return { stopped: overBudget(), tenants: [...tenants, ...left] };
}

/** Only the worker knows the pools. A slip in the name must not pass for a finished roll. */
function unusedPool(pool: string, tenants: TenantStatus[]): WindlassError {
  const members = tenants.flatMap((status) => [status, ...Object.values(status.resourceGroups)]);
  const used = [...new Set(members.flatMap((member) => member.pool ?? []))].sort();
  return invalidInput({
    place: 'pool',
    cause: `no tenant is in ${JSON.stringify(pool)}`,
    fix: used.length > 0 ? `name one of: ${listed(used)}` : 'check the task queue and the Temporal namespace',
  });
}

async function rollTenant(
  backend: Backend,
  name: ResourceName,
  pool: string,
): Promise<Omit<RolledTenant, keyof ResourceName>> {
  try {
    const before = await getTenant(backend, name);
    if (before.phase !== 'Running' || before.reason === 'OtherCluster') {
      return { outcome: 'skipped', message: `is ${before.phase}: ${before.message}` };
    }
    const after = await settledTenant(backend, await updateTenant(backend, 'reconcile', { ...name, pool }));
    const [was, now] = [before, after].map((status) => usesPool(status, pool));
    if (after.phase === 'Running' && !after.outdated.includes(pool) && !refusalShown(after)) {
      const same = was?.version === now?.version && was?.revision === now?.revision;
      return { outcome: same ? 'unchanged' : 'upgraded', message: `runs ${now?.version}` };
    }
    return { outcome: 'failed', message: troubleShown(after)?.message ?? after.message };
  } catch (error) {
    if (!(error instanceof WindlassError) || error.retryable) throw error;
    return { outcome: 'failed', message: messageOf(error) };
  }
}
