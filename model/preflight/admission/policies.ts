import { at, groupOf, listAt, type Fields, type KubeObject } from '../../object.js';
import { matchesSelector, type LabelSelector } from '../../selector.js';
import { namespaceRef } from '../check.js';
import type { Lookups } from '../lookups.js';

export const POLICY_GROUP = 'admissionregistration.k8s.io';

/** The webhooks of a configuration, or the constraints of a policy, that take in the creation of pods. */
export function podMatchersOf(policy: KubeObject): Fields[] {
  const has = (rule: Fields, field: string, ...wanted: string[]): boolean =>
    [rule[field]].flat().some((entry) => entry === '*' || wanted.includes(String(entry)));
  const createsPods = (rule: Fields): boolean =>
    has(rule, 'operations', 'CREATE') &&
    has(rule, 'apiGroups', '') &&
    has(rule, 'resources', 'pods', 'pods/*', '*/*');
  return [...listAt(policy, 'webhooks'), at<Fields>(policy, 'spec', 'matchConstraints') ?? {}].filter(
    (matcher) => [...listAt(matcher, 'rules'), ...listAt(matcher, 'resourceRules')].some(createsPods),
  );
}

/** Whether a webhook or a policy may see the new pods of a namespace. What cannot be read may. */
export async function isPoliced(lookups: Lookups, namespace: string): Promise<boolean> {
  try {
    const kinds = (await lookups.served()).kinds.filter(
      ({ apiVersion, kind }) => groupOf(apiVersion) === POLICY_GROUP && !kind.endsWith('Binding'),
    );
    const distinct = new Map(kinds.map(({ apiVersion, kind }) => [kind, { apiVersion, kind }]));
    const policies = await Promise.all([...distinct.values()].map((kind) => lookups.list(kind)));
    const matchers = policies.flat().flatMap(podMatchersOf);
    if (matchers.length === 0) return false;
    const labels = (await lookups.get(namespaceRef(namespace)))?.metadata.labels;
    // A binding, an object selector and a match condition can only narrow this further.
    return matchers.some((each) =>
      matchesSelector(at<LabelSelector>(each, 'namespaceSelector') ?? {}, labels),
    );
  } catch {
    return true;
  }
}
