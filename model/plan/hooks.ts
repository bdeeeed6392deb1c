import type { Operation } from '../render/bundle.js';
import { ANNOTATIONS } from '../kubernetes/names.js';
import { groupKind, type KubeObject } from '../kubernetes/object.js';
import type { Hook } from './plan.js';
import { isProtected } from './protected.js';

const HELM = { hook: 'helm.sh/hook', weight: 'helm.sh/hook-weight', deletion: 'helm.sh/hook-delete-policy' };
const ARGO = {
  hook: 'argocd.argoproj.io/hook',
  wave: 'argocd.argoproj.io/sync-wave',
  deletion: 'argocd.argoproj.io/hook-delete-policy',
};

/** The first that an object has decides. A chart that serves both tools says more in Helm's words. */
const HOOK_KEYS = [ANNOTATIONS.hook, HELM.hook, ARGO.hook];

const OUR_PHASES: Record<string, Hook['phase']> = { pre: 'pre', post: 'post', delete: 'delete' };
const ARGO_PHASES: Record<string, Hook['phase']> = {
  PreSync: 'pre',
  Sync: 'sync',
  PostSync: 'post',
  PreDelete: 'delete',
  PostDelete: 'post-delete',
};

const PHASES_OF: Partial<Record<Operation, Hook['phase'][]>> = {
  deploy: ['pre', 'sync', 'post'],
  rollback: ['pre', 'post'],
  destroy: ['delete', 'post-delete'],
};

/** Like a Job, a custom resource of such a kind does its work once, and has to be made anew to do it again. */
const CUSTOM_TASK = /^(?!Cron|Scaled)\w*(Job|Run|Workflow)$/;

function helmPhases(event: string): Record<string, Hook['phase']> {
  return {
    [`pre-${event}`]: 'pre',
    [`post-${event}`]: 'post',
    'pre-delete': 'delete',
    'post-delete': 'post-delete',
  };
}

const words = (object: KubeObject, annotation: string): string[] =>
  (object.metadata.annotations?.[annotation] ?? '')
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((word) => (annotation === HELM.hook ? word.toLowerCase() : word));

export function isJob(object: { apiVersion: string; kind: string }): boolean {
  return groupKind(object) === 'Job.batch';
}

/** Jobs and Pods run to an end; other kinds only exist. */
export function runsToEnd(object: KubeObject): boolean {
  return isJob(object) || groupKind(object) === 'Pod';
}

export function isHook(object: KubeObject): boolean {
  return HOOK_KEYS.some((annotation) => words(object, annotation).length > 0);
}

/** Whether a hook has served its purpose once it has run. Any other, such as a Secret, may still be in use. */
export function isSpent(hook: KubeObject): boolean {
  return runsToEnd(hook) || hook.metadata.generateName !== undefined;
}

export function helmEvents(object: KubeObject): string[] {
  return words(object, HELM.hook);
}

export function isHelmHook(object: KubeObject): boolean {
  return helmEvents(object).length > 0;
}

/** Whether Helm's annotation is the one that decides when the hook runs. */
export function followsHelm(object: KubeObject): boolean {
  return isHelmHook(object) && words(object, ANNOTATIONS.hook).length === 0;
}

export function isTestHook(object: KubeObject): boolean {
  return helmEvents(object).some((event) => event === 'test' || event === 'test-success');
}

/** A hook that a revision keeps for later, and that its deploy need not run. */
export function isDeferredHook(object: KubeObject): boolean {
  return isTestHook(object) || hookFor(object, 'rollback', true) !== undefined;
}

export function waveOf(object: KubeObject): number {
  return Number(words(object, ANNOTATIONS.wave)[0] ?? words(object, ARGO.wave)[0] ?? 0) || 0;
}

/** How a hook takes part in this run. Undefined for one that does not, such as a test. */
export function hookFor(object: KubeObject, operation: Operation, upgrade: boolean): Hook | undefined {
  const ours = words(object, ANNOTATIONS.hook).map((word) => OUR_PHASES[word]);
  const event = operation === 'rollback' ? operation : upgrade ? 'upgrade' : 'install';
  const helm = helmEvents(object).map((word) => helmPhases(event)[word]);
  const argo = words(object, ARGO.hook).map((word) => ARGO_PHASES[word]);
  // Only Helm has words for a rollback.
  const phases =
    (operation === 'rollback' ? [helm] : [ours, helm, argo]).find((given) => given.length > 0) ?? [];
  const wanted = PHASES_OF[operation] ?? [];
  const phase = wanted.find((candidate) => phases.includes(candidate));
  return phase && { phase, ...handlingOf(object, phases !== ours) };
}

/** Helm and Argo CD make a hook anew unless its policy says otherwise. */
export function handlingOf(object: KubeObject, anewByDefault = true): Omit<Hook, 'phase'> {
  const policies = [...words(object, HELM.deletion), ...words(object, ARGO.deletion)].map((policy) =>
    policy.replaceAll('-', '').toLowerCase(),
  );
  const beforeCreation = anewByDefault && (policies.length === 0 || policies.includes('beforehookcreation'));
  return {
    weight: weightOf(object),
    recreate:
      runsToEnd(object) ||
      (CUSTOM_TASK.test(object.kind) && !isProtected(object)) ||
      (beforeCreation && !isProtected(object)),
    deleteOn: isProtected(object)
      ? []
      : (['succeeded', 'failed'] as const).filter((end) => policies.includes(`hook${end}`)),
  };
}

/** To Helm, a weight that is no integer is 0. */
function weightOf(object: KubeObject): number {
  const weight = object.metadata.annotations?.[HELM.weight];
  if (weight === undefined) return waveOf(object);
  return /^[-+]?\d+$/.test(weight) ? Number(weight) : 0;
}

/** Words that ask for one hook both before and after the same event. */
const TWICE = [
  [ANNOTATIONS.hook, 'pre', 'post'],
  [HELM.hook, 'pre-install', 'post-install'],
  [HELM.hook, 'pre-upgrade', 'post-upgrade'],
  [HELM.hook, 'pre-rollback', 'post-rollback'],
  [HELM.hook, 'pre-delete', 'post-delete'],
  [ARGO.hook, 'PreSync', 'PostSync'],
  [ARGO.hook, 'Sync', 'PostSync'],
  [ARGO.hook, 'PreDelete', 'PostDelete'],
] as const;
const LONGEST_JOB_NAME = 63;

export const suffixed = (name: string, suffix: string): string =>
  name.slice(0, LONGEST_JOB_NAME - suffix.length) + suffix;

/**
 * A Job is the only proof that it ran, so a hook that runs both before and after is two objects: itself, in its
 * earliest phase, and this copy.
 */
export function secondRunOf(object: KubeObject): KubeObject | undefined {
  if (!runsToEnd(object)) return undefined;
  const key = HOOK_KEYS.find((annotation) => words(object, annotation).length > 0);
  const given = key ? words(object, key) : [];
  const later = TWICE.filter(
    ([annotation, first, second]) => annotation === key && given.includes(first) && given.includes(second),
  ).map(([, , second]) => second);
  if (!key || later.length === 0) return undefined;
  const { name, annotations } = object.metadata;
  const metadata = {
    ...object.metadata,
    name: suffixed(name, '-post'),
    annotations: { ...annotations, [key]: later.join() },
  };
  return { ...object, metadata };
}

/** A slip in one of our own annotations, which would otherwise pass for "no hook" or "wave 0". */
export function annotationSlip(object: KubeObject): { message: string; fix: string } | undefined {
  const hook = words(object, ANNOTATIONS.hook).find((word) => !Object.hasOwn(OUR_PHASES, word));
  if (hook) return { message: `has ${ANNOTATIONS.hook}: "${hook}"`, fix: 'write pre, post or delete' };
  const wave = object.metadata.annotations?.[ANNOTATIONS.wave];
  if (wave === undefined || /^\s*-?\d+\s*$/.test(wave)) return undefined;
  return { message: `has ${ANNOTATIONS.wave}: "${wave}"`, fix: 'write an integer, in quotes' };
}
