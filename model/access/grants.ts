// Who may do what, and where. The default is nothing.
import * as z from 'zod';
import { matchesGlob } from '../text/patterns.js';

export const permission = z.enum(['view', 'deploy', 'approve', 'destroy', 'tenants']);
export type Permission = z.infer<typeof permission>;

/** As a namespace, it stands for what is cluster-scoped too. Only the pattern `*` matches it. */
export const EVERYWHERE = '*';

const patterns = z.array(z.string().min(1).max(253)).min(1);

export const area = z.strictObject({
  clusters: patterns.optional().describe('"*" matches any text. All, if left out.'),
  namespaces: patterns.describe('"*" matches any text, and by itself also covers what is cluster-scoped.'),
});
export type Area = z.infer<typeof area>;

export const accessGrant = area.extend({ may: z.array(permission).min(1) });
export type AccessGrant = z.infer<typeof accessGrant>;

/** A part that is left out is not asked about. */
export interface Place {
  cluster?: string;
  namespace?: string;
}

/** Where something reads or writes: each of these namespaces, in each of these clusters. */
export const footprint = z.object({ clusters: z.array(z.string()), namespaces: z.array(z.string()) });
export type Footprint = z.infer<typeof footprint>;

export function covers(areas: readonly Area[], { cluster, namespace }: Place): boolean {
  const matches = (given: readonly string[] | undefined, name: string | undefined): boolean =>
    given === undefined || name === undefined || given.some((pattern) => matchesGlob(pattern, name));
  return areas.some((each) => matches(each.clusters, cluster) && matches(each.namespaces, namespace));
}

export function areasOf(grants: readonly AccessGrant[], wanted: Permission): Area[] {
  return grants.flatMap(({ may, ...where }) => (may.includes(wanted) ? where : []));
}

export function allows(grants: readonly AccessGrant[], wanted: Permission, place: Place = {}): boolean {
  return covers(areasOf(grants, wanted), place);
}

/** The first place that the areas leave out. An empty list is not asked about. */
export function firstUncovered(
  areas: readonly Area[],
  { clusters, namespaces }: Footprint,
): Place | undefined {
  const orAny = (names: string[]): (string | undefined)[] => (names.length > 0 ? names : [undefined]);
  return orAny(clusters)
    .flatMap((cluster) => orAny(namespaces).map((namespace) => ({ cluster, namespace })))
    .find((place) => !covers(areas, place));
}

/** `namespace shop of cluster eu`. */
export function describePlace({ cluster, namespace }: Place): string {
  const parts = [
    namespace && (namespace === EVERYWHERE ? 'all namespaces' : `namespace ${namespace}`),
    cluster && (cluster === EVERYWHERE ? 'all clusters' : `cluster ${cluster}`),
  ];
  return parts.filter(Boolean).join(' of ') || 'any namespace';
}
