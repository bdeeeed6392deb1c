import { addAbortListener } from 'node:events';
import type { Client } from '@temporalio/client';
import { type Address, locate, signalOrStart } from '../../client/addresses.js';
import type { TenantEvent } from '../../model/events/event.js';
import { TENANT } from '../../model/tenant/kind.js';
import { STATUS_MEMO, TENANT_MESSAGES } from '../../model/tenant/messages.js';
import type { TenantStatus } from '../../model/tenant/status.js';

const DEADLINE_MS = 30_000;

/** The tenants' workflows, as an event reaches them. */
export interface EventTarget {
  /** Whether the event's UID is that of the tenant which has its name, or had it last. */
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
        for (const { type, payload } of event.signals)
          await signalOrStart(temporal, addressOf(event), [type, payload]);
      }),
  };
}
