// A StatefulSet's claim templates cannot change. So it keeps the sizes that it was made with, an annotation says what is
// wanted now, and the claims themselves are grown.
import { at, groupKind, identity, type KubeObject, listAt } from '../kubernetes/object.js';
import { parseQuantity } from '../kubernetes/quantity.js';
import { withSpec } from '../plan/autoscaling.js';
import { withAnnotations } from '../plan/ownership.js';
import { withValue } from '../plan/removed-fields.js';
import { CLAIM, claimTemplatesOf, replicasOf } from '../preflight/workload.js';

/** Followed by the name of a claim template. */
export const CLAIM_SIZE = 'claim-size.windlass.dev/';

const SIZE = ['spec', 'resources', 'requests', 'storage'];

export const sizeOf = (claim: unknown): string | undefined => at(claim, ...SIZE);

function isLarger(size: unknown, than: unknown): boolean {
  const [one, other] = [size, than].map(parseQuantity);
  return one !== undefined && other !== undefined && one > other;
}

const isClaim = (object: KubeObject): boolean => groupKind(object) === CLAIM.kind;

export const hasClaims = (object: KubeObject): boolean =>
  isClaim(object) || claimTemplatesOf(object).length > 0;

export function isResized({ metadata }: KubeObject): boolean {
  return Object.keys(metadata.annotations ?? {}).some((key) => key.startsWith(CLAIM_SIZE));
}

function templatesOf(set: KubeObject | undefined): KubeObject[] {
  return set && claimTemplatesOf(set).length > 0 ? listAt(set, 'spec', 'volumeClaimTemplates') : [];
}

/** The manifest as its live object can take it. No claim ever shrinks, so a smaller plan keeps its volumes. */
export function withLiveSizes(object: KubeObject, live: KubeObject | undefined): KubeObject {
  if (isClaim(object))
    return isLarger(sizeOf(live), sizeOf(object)) ? withValue(object, SIZE, sizeOf(live)) : object;
  return templatesOf(object).reduce((set, template, index) => {
    const { name } = template.metadata;
    const made = sizeOf(templatesOf(live).find(({ metadata }) => metadata.name === name));
    const wanted = sizeOf(template);
    if (!isLarger(wanted, made) && !isLarger(made, wanted)) return set;
    const volumeClaimTemplates = templatesOf(set).with(index, withValue(template, SIZE, made));
    return withAnnotations(withSpec(set, { volumeClaimTemplates }), { [CLAIM_SIZE + name]: String(wanted) });
  }, object);
}

function wantedSize(set: KubeObject, template: KubeObject): string | undefined {
  return set.metadata.annotations?.[CLAIM_SIZE + template.metadata.name] ?? sizeOf(template);
}

export interface Growth {
  claim: KubeObject;
  size: string;
  /** It is an object of the release, which the deploy itself grows. */
  deployed: boolean;
}

/** The claims that are smaller than these objects want them. */
export function claimsToGrow(objects: readonly KubeObject[], claims: readonly KubeObject[]): Growth[] {
  return claims.flatMap((claim) => {
    const { name, namespace } = claim.metadata;
    const own = objects.find((object) => identity(object) === identity(claim));
    const [ofTemplate] = objects.flatMap((set) =>
      templatesOf(set)
        .filter(({ metadata }) => `${metadata.name}-${set.metadata.name}` === name.replace(/-\d+$/, ''))
        .flatMap((template) => (set.metadata.namespace === namespace && wantedSize(set, template)) || []),
    );
    const size = own ? sizeOf(own) : ofTemplate;
    return size && isLarger(size, sizeOf(claim))
      ? { claim, size: String(size), deployed: own !== undefined }
      : [];
  });
}

/** The claims that a StatefulSet would make too small for its new replicas, as they are to be. */
export function claimsToMake(objects: readonly KubeObject[], claims: readonly KubeObject[]): KubeObject[] {
  const there = new Set(claims.map(identity));
  const wanted = objects.flatMap((set) =>
    templatesOf(set).flatMap((template) => {
      const size = wantedSize(set, template);
      if (!isLarger(size, sizeOf(template))) return [];
      const { name, annotations, labels: own } = template.metadata;
      const labels = { ...own, ...at<object>(set, 'spec', 'selector', 'matchLabels') };
      const first = at<number>(set, 'spec', 'ordinals', 'start') ?? 0;
      return Array.from({ length: replicasOf(set) }, (_, index) => ({
        ...CLAIM,
        metadata: {
          ...{ name: `${name}-${set.metadata.name}-${first + index}`, namespace: set.metadata.namespace },
          ...{ labels, annotations },
        },
        spec: withValue(template, SIZE, size).spec,
      }));
    }),
  );
  return wanted.filter((claim) => !there.has(identity(claim)));
}
