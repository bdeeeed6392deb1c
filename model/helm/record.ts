// Helm's own record of a release: one Secret or ConfigMap for each revision.
import * as z from 'zod';

export const helmDriver = z.enum(['secret', 'configmap']);
export type HelmDriver = z.infer<typeof helmDriver>;

/** Go writes an empty list or map as null, or leaves it out. */
const listOf = <Entry extends z.ZodType>(entry: Entry) =>
  z
    .array(entry)
    .nullish()
    .transform((list) => list ?? []);
const fields = z
  .record(z.string(), z.unknown())
  .nullish()
  .transform((map) => map ?? {});
const files = listOf(z.object({ name: z.string(), data: z.base64().nullish() }));

/** What Windlass reads of one revision. All but the names and numbers may hold secrets. */
export const helmRevision = z.object({
  name: z.string(),
  version: z.int().min(1),
  info: z.object({
    status: z.string(),
    last_deployed: z.string().optional(),
    description: z.string().default(''),
    notes: z.string().optional(),
  }),
  chart: z.object({
    metadata: z.looseObject({ name: z.string(), version: z.string(), appVersion: z.string().optional() }),
    values: fields,
    schema: z.base64().nullish(),
    templates: files,
    files,
  }),
  config: fields,
  manifest: z.string().default(''),
  hooks: listOf(z.object({ manifest: z.string(), path: z.string().optional() })),
});
export type HelmRevision = z.infer<typeof helmRevision> & {
  /** `config` once more, with each integer that is too long for a float as text. Only if it may have any. */
  exactConfig?: Record<string, unknown>;
};

/** Helm has no lock and no heartbeat. Its own default for each wait is five minutes. */
export const PENDING_MINUTES = 15;

export function outcomeOf({ info }: HelmRevision): 'succeeded' | 'failed' | 'interrupted' {
  if (info.status.startsWith('pending-') || info.status === 'uninstalling') return 'interrupted';
  // A rollback that fails marks the revision before it as superseded, even one that had failed.
  const failed = /^(Upgrade|Release|Rollback) ".*" failed/.test(info.description);
  return ['deployed', 'superseded'].includes(info.status) && !failed ? 'succeeded' : 'failed';
}

/** When Helm began the revision, in milliseconds. */
export function startOf({ info }: HelmRevision): number {
  return Date.parse(info.last_deployed ?? '') || 0;
}

export function mayBeUnderWay(revision: HelmRevision, now: number): boolean {
  return outcomeOf(revision) === 'interrupted' && now - startOf(revision) < PENDING_MINUTES * 60_000;
}
