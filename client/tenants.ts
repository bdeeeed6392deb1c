// Reading one tenant.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ResourceName } from '../model/controller/kind.js';
import { sameValue } from '../model/data/canonical.js';
import { parseInput, WindlassError } from '../model/failure.js';
import { TENANT, tenantTaskQueue } from '../model/tenant/kind.js';
import { STATUS_MEMO, TENANT_MESSAGES, tenantInput } from '../model/tenant/messages.js';
import type { TenantStatus } from '../model/tenant/status.js';
import { type Address, locate } from './addresses.js';
import type { Backend } from './backend.js';
import { ifFound, translated } from './errors.js';
import { requireWorker } from './workers.js';

const ANSWER_WITHIN_MS = 2000;

export const tenantName = tenantInput.pick({ namespace: true, name: true });

export function addressOf({ taskQueue }: Backend, { namespace, name }: ResourceName): Address {
  return { namespace, name, kind: TENANT, taskQueue: tenantTaskQueue(taskQueue) };
}

/** With a deadline, since a query or an update waits for as long as no worker takes it. */
export function call<T>({ temporal, connectTimeoutMs }: Backend, request: () => Promise<T>): Promise<T> {
  return translated(temporal.withDeadline(Date.now() + 3 * connectTimeoutMs, request));
}

export async function requireTenantWorker(backend: Backend): Promise<void> {
  const taskQueue = tenantTaskQueue(backend.taskQueue);
  await requireWorker(backend, taskQueue).catch((error: unknown) => {
    if (!(error instanceof WindlassError) || error.type !== 'NoWorker') throw error;
    const fix = 'run `windlass worker --config FILE` with a "tenants" section, on the same Temporal server';
    throw new WindlassError('NoWorker', `no worker polls the task queue "${taskQueue}"\n  fix: ${fix}`);
  });
}

/** As its workflow has it now, which takes a worker. */
export async function findTenant(backend: Backend, name: ResourceName): Promise<TenantStatus | undefined> {
  const query = async () => {
    const { run } = await locate(backend.temporal, addressOf(backend, name));
    return run?.query<TenantStatus | null>(TENANT_MESSAGES.status);
  };
  return (await ifFound(call(backend, query))) ?? undefined;
}

export async function noSuchTenant(backend: Backend, { namespace, name }: ResourceName): Promise<never> {
  const { elsewhere } = await translated(locate(backend.temporal, addressOf(backend, { namespace, name })));
  const hint = elsewhere ? ` on this task queue, though "${elsewhere}" has one of that name` : '';
  throw new WindlassError('NotFound', `there is no tenant ${namespace}/${name}${hint}`);
}

/** If no worker answers soon, it is the status that the tenant last published. */
export async function getTenant(backend: Backend, { namespace, name }: ResourceName): Promise<TenantStatus> {
  const { temporal } = backend;
  const own = parseInput(tenantName, { namespace, name });
  const { run, memo } = await translated(locate(temporal, addressOf(backend, own)));
  const published = memo?.[STATUS_MEMO] as TenantStatus | undefined;
  if (!run || !published) return (await findTenant(backend, own)) ?? noSuchTenant(backend, own);
  return temporal
    .withDeadline(Date.now() + ANSWER_WITHIN_MS, () => run.query<TenantStatus>(TENANT_MESSAGES.status))
    .catch(() => ({ ...published, stale: true }));
}

/** Follows a tenant until it has acted on the message that gave `from`: with success, or with a cause on show. */
export async function settledTenant(
  find: () => Promise<TenantStatus | undefined>,
  from: TenantStatus,
  onChange?: (status: TenantStatus) => void,
): Promise<TenantStatus> {
  let last = from;
  for (let pause = 50; ; pause = Math.min(pause * 1.5, 1000)) {
    if (last.settled || last.phase === 'Deleted') return last;
    await sleep(pause);
    const status = await find();
    if (!status) {
      const cause = `Temporal no longer has the tenant ${from.namespace}/${from.name}, which may have acted on the change`;
      throw new WindlassError('Unreadable', `${cause}\n  fix: apply it again`);
    }
    if (!sameValue([status.phase, status.message], [last.phase, last.message])) onChange?.(status);
    last = status;
  }
}
