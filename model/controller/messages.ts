import * as z from 'zod';
import { LIMITS, nestsWithin } from '../limits.js';

export const RESOURCE_MESSAGES = {
  /** Signal: an `ApplyMessage`. */
  apply: 'apply',
  /** Signal: a `DeleteMessage`. */
  delete: 'delete',
  /** Signal without a payload: something in the cluster has changed, so reconcile. */
  observe: 'observe',
  /** Query. */
  status: 'status',
} as const;

/** On a resource that is being deleted, `true` ends any grace period. */
export const FORCE_DELETE = 'windlass.dev/force-delete';

export const addressed = z.strictObject({
  uid: z
    .string()
    .regex(/^[\w.:-]{1,128}$/, 'expected up to 128 letters, digits, ".", ":", "_" and "-"')
    .describe('Tells this resource from an earlier or a later one of its name.'),
  generation: z.int().min(1).describe('Grows with each change.'),
});

const fromResource = z
  .strictObject({ resourceVersion: z.string().max(40) })
  .optional()
  .describe('Set by the watch: the message stands for a custom resource, which gets the status.');

export const applyMessage = addressed.extend({
  spec: z.record(z.string(), z.unknown()).refine((spec) => nestsWithin(spec, LIMITS.nesting), {
    error: `is nested more than ${LIMITS.nesting} levels deep, which is the limit`,
    abort: true,
  }),
  labels: z.record(z.string(), z.string()).optional(),
  resource: fromResource,
});
export type ApplyMessage = z.infer<typeof applyMessage>;

export const deleteMessage = addressed.extend({
  force: z.boolean().optional().describe('End the grace period.'),
  resource: fromResource,
});
export type DeleteMessage = z.infer<typeof deleteMessage>;

/** What a message asks of the controller loop, once it has changed the state. */
export type Effect =
  /** `requeue` lets a reconcile that is under way finish first. `interrupt` stops it at its next safe point. */
  { do: 'nothing' | 'requeue' | 'interrupt' } | { do: 'refuse'; why: string };

/** A resource has one workflow, so the id that it runs under is part of its input. */
export function runsUnder(id: string): z.ZodType {
  return z.object({
    workflowId: z.string().refine((given) => given === id || given.startsWith(`${id}@`), `expected "${id}"`),
  });
}

/** For two messages of one UID. A change of labels leaves a resource's generation alone, so its version breaks ties. */
export function isNewer(message: ApplyMessage, held: ApplyMessage | undefined): boolean {
  if (held?.generation !== message.generation) return message.generation > (held?.generation ?? 0);
  const [next, last] = [message.resource?.resourceVersion ?? '', held.resource?.resourceVersion ?? ''];
  return next.length === last.length ? next > last : next.length > last.length;
}
