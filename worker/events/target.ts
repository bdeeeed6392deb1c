import { addAbortListener } from 'node:events';
import { type Client, type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { type Address, locate, signalOrStart } from '../../client/addresses.js';
import { workflowIdOf } from '../../model/controller/kind.js';
import type { EventSignal, TenantEvent } from '../../model/events/event.js';
import { TENANT } from '../../model/tenant/kind.js';
import { STATUS_MEMO, TENANT_MESSAGES } from '../../model/tenant/messages.js';
import type { TenantStatus } from '../../model/tenant/status.js';

const DEADLINE_MS = 30_000;

/** The tenants' workflows, as an event reaches them. */
export interface EventTarget {
  /** Whether a tenant of the event's name has, or last had, the event's UID. */
  knows(event: TenantEvent): Promise<boolean>;
  /** Resolves once the event is in the tenant's history. */
  send(event: TenantEvent): Promise<void>;
}

export function tenantWorkflows(temporal: Client, taskQueue: string, signal: AbortSignal): EventTarget {
  const addressOf = ({ tenant }: TenantEvent): Address => ({ ...tenant, kind: TENANT, taskQueue });

  // A worker's connection cannot abort a call. One that is left behind can only deliver a duplicate.
  const call = <T>(request: () => Promise<T>): Promise<T> =>
    new Promise((resolve, reject) => {
      const listener = addAbortListener(signal, () => reject(signal.reason));
      void temporal
        .withDeadline(Date.now() + DEADLINE_MS, request)
        .then(resolve, reject)
        .finally(() => listener[Symbol.dispose]());
    });

  // Finding a run costs twice the calls of signalling it. A handle names one run, so it never reaches a namesake.
  const openRuns = new LRUCache<string, WorkflowHandle>({ max: 5000 });
  async function send(address: Address, { type, payload }: EventSignal): Promise<void> {
    const key = workflowIdOf(TENANT, address);
    const known = openRuns.get(key);
    try {
      if (known) return await known.signal(type, payload);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
    openRuns.set(key, await signalOrStart(temporal, address, [type, payload]));
  }

  return {
    knows: (event) =>
      call(async () => {
        const { run, memo } = await locate(temporal, addressOf(event));
        // The memo needs no worker, but may be behind.
        if ((memo?.[STATUS_MEMO] as TenantStatus | undefined)?.uid === event.uid) return true;
        return (await run?.query<TenantStatus | null>(TENANT_MESSAGES.status))?.uid === event.uid;
      }),
    send: (event) =>
      call(async () => {
        for (const each of event.signals) await send(addressOf(event), each);
      }),
  };
}
