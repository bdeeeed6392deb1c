import * as z from 'zod';
import { namespaceName } from '../release/release.js';
import { addressed, applyMessage, deleteMessage, RESOURCE_MESSAGES } from '../controller/messages.js';

const LARGEST_SPEC = 64 * 1024;

export const TENANT_MESSAGES = { ...RESOURCE_MESSAGES, restore: 'restore', reconcile: 'reconcile' } as const;

const allowMove = z
  .boolean()
  .optional()
  .describe('Let this change move the tenant although its volume claims stay behind.');

export const applyTenant = applyMessage
  .extend({ allowMove })
  .refine((message) => JSON.stringify(message).length <= LARGEST_SPEC, {
    path: ['spec'],
    error: `is over the limit of ${LARGEST_SPEC / 1024} KiB`,
  });

export const deleteTenant = deleteMessage.extend({
  skipCleanup: z.boolean().optional().describe('Do not run delete hooks.'),
});

export const reconcileTenant = addressed
  .partial()
  .extend({
    force: z
      .boolean()
      .optional()
      .describe('Deploy even if Unavailable, unchanged, or after a failed upgrade.'),
    pool: namespaceName.optional().describe('Take the current revision of this pool only. Default: of all.'),
    allowMove,
  })
  .prefault({});

/** Each is both a signal and an update. An update answers with the tenant's status. */
export const tenantMessages = {
  apply: applyTenant,
  delete: deleteTenant,
  restore: addressed,
  reconcile: reconcileTenant,
};
export type MessageName = keyof typeof tenantMessages;
export type TenantMessage<Name extends MessageName> = z.infer<(typeof tenantMessages)[Name]>;

export const CARRIED_FORMAT = 1;

const list = z.array(z.unknown());

/** The input of the `tenantCluster` workflow. What the tenant should be arrives as messages. */
export const tenantInput = z.strictObject({
  version: z.literal(1, 'this Windlass reads requests of version 1').optional(),
  namespace: namespaceName,
  name: z.string().regex(/^[a-z0-9][a-z0-9.-]{0,252}$/, 'expected the name of a Kubernetes object'),
  carried: z
    .looseObject({
      format: z.literal(CARRIED_FORMAT, 'a later version of Windlass carried this state'),
      lineage: z.looseObject({ successors: list, retired: list, ignored: list }),
      unpublished: z.looseObject({ writeBacks: list, records: list, tombstones: list }).optional(),
    })
    .optional()
    .describe('Set by the workflow, for its next run.'),
});
