// The ways in which a service tells a tenant something. Each may be tried again, and then does no more.
import type { TenantOptions } from '../../../client/index.js';
import { WORKFLOW_TASK_TIMEOUT, workflowIdOf } from '../../../model/controller/kind.js';
import { TENANT, tenantTaskQueue } from '../../../model/tenant/kind.js';
import { TASK_QUEUE, type World } from '../world/world.js';

export interface TenantEvent {
  type: 'apply' | 'delete' | 'restore';
  namespace: string;
  name: string;
  uid: string;
  generation: number;
  spec?: TenantOptions['spec'];
  force?: boolean;
}

export type Channel = (world: World, event: TenantEvent) => Promise<unknown>;

export const bySignal: Channel = ({ temporal }, { type, namespace, name, ...message }) =>
  temporal.workflow.signalWithStart(TENANT.workflowType, {
    workflowId: workflowIdOf(TENANT, { namespace, name }),
    taskQueue: tenantTaskQueue(TASK_QUEUE),
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    ...{ args: [{ namespace, name }], signal: type, signalArgs: [message] },
  });

/** The client chooses UIDs and generations itself, so an event that it would number otherwise is signalled. */
export const byClient: Channel = async (world, event) => {
  const { type, namespace, name, generation, spec, force } = event;
  const { tenants } = world.client;
  const found = await tenants
    .get({ namespace, name })
    .catch((error) => (error.type === 'NotFound' ? undefined : Promise.reject(error)));
  if (found?.generation !== generation - 1) return bySignal(world, event);
  if (type === 'restore') return tenants.restore({ namespace, name });
  if (type === 'delete') return tenants.delete({ namespace, name, force });
  return tenants.apply({ namespace, name, spec, ifGeneration: found.generation });
};

/** Every other event is written twice. */
export const byFeed =
  (name: string): Channel =>
  ({ sources }, event) =>
    sources.feeds[name].publish(Array<string>(2 - (event.generation % 2)).fill(JSON.stringify(event)));
