import { at, type Condition, type KubeObject, listAt } from '../object.js';
import { describe, failing, type Health, healthy, progressing, UNOBSERVED } from './verdict.js';

/** The first of these that an object has says whether it is ready. */
const READY = [
  'Ready',
  'Available',
  'Healthy',
  'Programmed',
  'Succeeded',
  'Complete',
  'Established',
  'Accepted',
];
const FAILED = ['Stalled', 'Failed'];

export function customHealth(object: KubeObject): Health {
  const conditions = listAt<Condition>(object, 'status', 'conditions');
  if (conditions.length === 0) return healthy('reports no conditions');
  const holding = (types: string[]) =>
    conditions.find(({ type, status }) => status === 'True' && types.includes(type));
  const ready = READY.flatMap((type) => conditions.filter((condition) => condition.type === type))[0];
  if (isStale(object, ready)) return UNOBSERVED;
  const failure = holding(FAILED);
  if (failure && !isStale(object, failure)) return failing(failure.reason ?? failure.type, describe(failure));
  const busy = holding(['Reconciling']) ?? (ready?.status === 'True' ? undefined : ready);
  if (busy) return progressing(describe(busy));
  if (failure && !ready) return UNOBSERVED;
  return healthy(ready ? `${ready.type} is True` : 'reports no condition of readiness');
}

/** `wanted` is `Ready`, or `Degraded=False`. Case does not matter, as in `kubectl wait`. */
export function namedConditionHealth(object: KubeObject, wanted: string): Health {
  const [type = '', status = 'True'] = wanted.split('=').map((part) => part.trim());
  const same = (a: unknown, b: string) => String(a).toLowerCase() === b.toLowerCase();
  const conditions = listAt<Condition>(object, 'status', 'conditions');
  const found = conditions.find((condition) => same(condition.type, type));
  if (!found) {
    const others = conditions.map((condition) => condition.type).join(', ');
    return progressing(`has no condition ${type}${others ? `, only: ${others}` : ''}`);
  }
  if (isStale(object, found)) return UNOBSERVED;
  return same(found.status, status)
    ? healthy(`${found.type} is ${found.status}`)
    : progressing(describe(found));
}

/** Some controllers write the generation as a string, or write a hash there, which tells nothing. */
function isStale(object: KubeObject, condition: Condition | undefined): boolean {
  const observed = [at(object, 'status', 'observedGeneration'), condition?.observedGeneration];
  return observed.some((generation) => Number(generation) < (object.metadata.generation ?? 0));
}
