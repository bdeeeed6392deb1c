import type { WorkflowExecutionInfo } from '@temporalio/client';
import pLimit from 'p-limit';
import * as z from 'zod';
import { pageFrom } from '../model/api/paging.js';
import { nameInWorkflowId, openWorkflows, type ResourceName } from '../model/controller/kind.js';
import { parseInput, WindlassError } from '../model/failure.js';
import { matchesSelector, parseSelector, selectorText } from '../model/kubernetes/selector.js';
import { quoted } from '../model/run/messages.js';
import { TENANT, tenantTaskQueue } from '../model/tenant/kind.js';
import { STATUS_MEMO } from '../model/tenant/messages.js';
import { isApplied, type TenantStatus } from '../model/tenant/status.js';
import type { Backend } from './backend.js';
import { translated } from './errors.js';
import { findTenant } from './tenants.js';

const QUERIES_AT_ONCE = 8;
/** Each entry carries a tenant's spec. */
const LIST_PAGE = 200;

export const tenantFilter = z
  .strictObject({
    ...{ phase: z.string(), pool: z.string(), namespace: z.string(), version: z.string(), plan: z.string() },
    selector: selectorText.describe('Labels, as kubectl takes them.'),
  })
  .partial();
export type TenantFilter = z.infer<typeof tenantFilter>;

export const tenantPageRequest = tenantFilter.extend({
  limit: z.int().min(1).max(1000).default(100),
  after: z.string().max(400).optional().describe('The "next" of the page before.'),
});
export type TenantPageOptions = z.input<typeof tenantPageRequest>;

export interface TenantSummary
  extends
    ResourceName,
    Partial<
      Pick<
        TenantStatus,
        'pool' | 'version' | 'revision' | 'plan' | 'labels' | 'reason' | 'message' | 'generation'
      >
    > {
  phase: string;
  /** Whether the last change is what the cluster has. */
  applied?: boolean;
}

export interface TenantPage {
  tenants: TenantSummary[];
  /** Left out on the last page. */
  next?: string;
}

const keyOf = ({ namespace, name }: ResourceName): string => `${namespace}/${name}`;

/** By name, from what the tenants have published to Temporal's list, which may lag a moment. It needs no worker. */
export async function listTenants(backend: Backend, given: TenantFilter = {}): Promise<TenantSummary[]> {
  const { selector, ...filter } = parseInput(tenantFilter, given);
  const terms = [openWorkflows(TENANT, tenantTaskQueue(backend.taskQueue))];
  const narrow = Object.entries({ WindlassPhase: filter.phase, WindlassPool: filter.pool })
    .filter(([, value]) => value !== undefined)
    .map(([name, value = '']) => `${name} = ${quoted(value)}`);
  const search = async (query: string[]): Promise<(TenantSummary | undefined)[]> => {
    const found = new Map<string, Promise<TenantSummary | undefined>>();
    const limit = pLimit(QUERIES_AT_ONCE);
    for await (const each of backend.temporal.workflow.list({
      query: query.join(' AND '),
      pageSize: LIST_PAGE,
    })) {
      // A tenant that has just continued as new may be listed twice, its latest run first.
      if (!found.has(each.workflowId))
        found.set(
          each.workflowId,
          limit(() => summaryIn(backend, each)),
        );
    }
    return Promise.all(found.values());
  };
  const found = await translated(search([...terms, ...narrow])).catch((error: unknown) => {
    if (error instanceof WindlassError && error.type === 'InvalidInput') return translated(search(terms));
    throw error;
  });
  const wanted = Object.entries(filter) as [keyof typeof filter, string | undefined][];
  const labelled = selector === undefined ? {} : parseSelector(selector);
  return found
    .flatMap((tenant) => tenant ?? [])
    .filter((tenant) => wanted.every(([field, value]) => value === undefined || tenant[field] === value))
    .filter(({ labels }) => matchesSelector(labelled, labels))
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

/** A page ends at a name, and not at a place in Temporal's list, in which a tenant moves as it continues as new. */
export async function pageOfTenants(backend: Backend, given: TenantPageOptions = {}): Promise<TenantPage> {
  const { limit, after: cursor, ...filter } = parseInput(tenantPageRequest, given);
  const { items, next } = pageFrom(await listTenants(backend, filter), keyOf, { limit, cursor });
  return { tenants: items, ...(next && { next }) };
}

/** One that has not been reconciled since 0.1.0 has published only its search attributes, if the namespace has them. */
async function summaryIn(
  backend: Backend,
  workflow: WorkflowExecutionInfo,
): Promise<TenantSummary | undefined> {
  const own = nameInWorkflowId(workflow.workflowId);
  const attribute = (key: string) => workflow.typedSearchAttributes.get({ name: key, type: 'KEYWORD' });
  const [published, indexed] = [
    workflow.memo?.[STATUS_MEMO] as TenantStatus | undefined,
    attribute('WindlassPhase'),
  ];
  if (!published && indexed) return { ...own, phase: indexed, pool: attribute('WindlassPool') };
  // A workflow whose first update was refused has no tenant, and closes in a moment.
  const status = published ?? (await findTenant(backend, own).catch(() => undefined));
  if (!status) return undefined;
  const { phase, reason, message, pool, version, revision, plan, labels, generation } = status;
  return {
    ...own,
    phase,
    reason,
    message,
    pool,
    version,
    revision,
    plan,
    labels,
    generation,
    applied: isApplied(status),
  };
}
