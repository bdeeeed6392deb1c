// Where grants hold. The page loads this too, so it takes only types from the schemas.
import { matchesGlob } from '../text/patterns.js';
import type { AccessGrant, Area, Footprint, Permission } from './grants.js';

/** As a namespace, it stands for what is cluster-scoped too. Only the pattern `*` matches it. */
export const EVERYWHERE = '*';

/** A part that is left out is not asked about. */
export interface Place {
  cluster?: string;
  namespace?: string;
}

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
