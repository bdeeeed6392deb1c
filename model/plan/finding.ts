import * as z from 'zod';
import { display, type ObjectRef } from '../kubernetes/object.js';
import { type Release, releaseKey } from '../release/release.js';

/** One thing that preflight or the plan has to say. A `block` stops the run before its first write. */
export const finding = z.object({
  check: z.string(),
  severity: z.enum(['block', 'warn']),
  cluster: z.string(),
  /** In a stack: the release that it is about. */
  release: z.string().optional(),
  object: z.string(),
  /** Reads on from the object's name: `reads key "url" of Secret shop/db, which has only: host`. */
  message: z.string(),
  fix: z.string(),
  /** For a refused dry run: the kind of refusal, such as `invalid`, `denied` or `quota`. */
  reason: z.string().optional(),
  /** Set when a waiver turned this finding into a warning: the waiver's reason. */
  waived: z.string().optional(),
});
export type Finding = z.infer<typeof finding>;

/** A finding about an object or, without one, about the release. */
export function findingOf(
  { cluster, release }: { cluster: string; release: Release },
  severity: Finding['severity'],
  check: string,
  { ref, message, fix }: { ref?: ObjectRef; message: string; fix: string },
): Finding {
  const object = ref ? display(ref) : `Release/${releaseKey(release)}`;
  return { check, severity, cluster, object, message, fix };
}

export function blocks(found: Pick<Finding, 'severity'>): boolean {
  return found.severity === 'block';
}

/** Blocks first, then by cluster, object and check, so that the same findings always read the same. */
export function sortFindings(findings: readonly Finding[]): Finding[] {
  const key = (f: Finding): string => [f.severity, f.cluster, f.object, f.check, f.message].join('\0');
  const distinct = new Map(findings.map((found) => [key(found), found]));
  return [...distinct].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, found]) => found);
}
