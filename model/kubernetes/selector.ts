import * as z from 'zod';
import { ownValue } from '../data/keyed.js';
import { at, isFields, type KubeObject, listAt } from './object.js';

type Labels = Record<string, string>;

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: Requirement[];
}

interface Taint {
  key?: string;
  value?: string;
  effect?: string;
}

const INTEGER = /^[+-]?\d{1,19}$/;

/** Whether one requirement holds for a label's value. An unknown operator holds for nothing. */
export function meets({ operator, values }: Omit<Requirement, 'key'>, value: string | undefined): boolean {
  const given = Array.isArray(values) ? values : [];
  switch (operator) {
    case 'In':
      return value !== undefined && given.includes(value);
    case 'NotIn':
      return value === undefined || !given.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
    case 'Lt': {
      const [bound = ''] = given;
      if (value === undefined || !INTEGER.test(value) || !INTEGER.test(bound)) return false;
      return operator === 'Gt' ? BigInt(value) > BigInt(bound) : BigInt(value) < BigInt(bound);
    }
    default:
      return false;
  }
}

function requirementsOf(selector: LabelSelector): Requirement[] {
  const exact = Object.entries(isFields(selector.matchLabels) ? selector.matchLabels : {});
  return [
    ...exact.map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...listAt<Requirement>(selector, 'matchExpressions'),
  ];
}

/** As in Kubernetes, an empty selector matches everything, and an absent one nothing. */
export function matchesSelector(selector: LabelSelector | undefined, labels: Labels | undefined): boolean {
  return !!selector && requirementsOf(selector).every((each) => meets(each, ownValue(labels, each.key)));
}

const TERM =
  /^(?:(!?)([\w./-]+)|([\w./-]+)\s*(!=|==?)\s*([\w.-]*)|([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\))$/;

/** Reads a selector as kubectl takes it, such as `tier=gold,region in (eu,us)`. Undefined if it is malformed. */
export function parseSelector(text: string): LabelSelector | undefined {
  const terms = text.split(/,(?![^(]*\))/).map((term): Requirement | undefined => {
    const [, not, present, compared, sign, value = '', listed, verb, values = ''] =
      TERM.exec(term.trim()) ?? [];
    if (present) return { key: present, operator: not ? 'DoesNotExist' : 'Exists' };
    if (compared) return { key: compared, operator: sign === '!=' ? 'NotIn' : 'In', values: [value] };
    if (!listed) return undefined;
    const operator = verb === 'in' ? 'In' : 'NotIn';
    return { key: listed, operator, values: values.split(',').map((each) => each.trim()) };
  });
  return terms.every((term) => term !== undefined) ? { matchExpressions: terms } : undefined;
}

export const selectorText = z
  .string()
  .max(1000)
  .refine(parseSelector, 'expected a label selector, such as "tier=gold,region in (eu,us)"');

/** The selector as the `labelSelector` of a list or a watch. */
export function formatSelector(selector: LabelSelector): string {
  const term = ({ key, operator, values = [] }: Requirement): string => {
    if (operator === 'Exists') return key;
    if (operator === 'DoesNotExist') return `!${key}`;
    if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0]}`;
    return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
  };
  return requirementsOf(selector).map(term).join(',');
}

/** Whether a pod spec's `nodeName`, `nodeSelector` and required node affinity all accept the node. */
export function selectsNode(podSpec: unknown, { metadata }: KubeObject): boolean {
  const named = at<string>(podSpec, 'nodeName');
  if (named && named !== metadata.name) return false;
  if (!matchesSelector({ matchLabels: at(podSpec, 'nodeSelector') }, metadata.labels)) return false;
  const required = at(podSpec, 'affinity', 'nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution');
  if (!required) return true;
  return listAt(required, 'nodeSelectorTerms').some((term) => {
    const matchExpressions = listAt<Requirement>(term, 'matchExpressions');
    const fields = listAt<Requirement>(term, 'matchFields');
    return (
      matchExpressions.length + fields.length > 0 &&
      matchesSelector({ matchExpressions }, metadata.labels) &&
      matchesSelector({ matchExpressions: fields }, { 'metadata.name': metadata.name })
    );
  });
}

/**
 * Whether a pod spec tolerates the node's lasting taints. Those that Kubernetes sets for a node's passing condition,
 * such as not-ready or cordoned, are left out.
 */
export function toleratesNode(podSpec: unknown, node: KubeObject): boolean {
  const tolerations = listAt<Taint & { operator?: string }>(podSpec, 'tolerations');
  const tolerated = (taint: Taint): boolean =>
    tolerations.some(
      ({ key, operator, value, effect }) =>
        (!effect || effect === taint.effect) &&
        (!key || key === taint.key) &&
        (operator === 'Exists' || (value ?? '') === (taint.value ?? '')),
    );
  return listAt<Taint>(node, 'spec', 'taints')
    .filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !key?.startsWith('node.kubernetes.io/'))
    .every(tolerated);
}
