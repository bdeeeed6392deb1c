import { milliseconds } from '../text/duration.js';
import { unprobedContainers } from '../health/settle.js';
import {
  groupKind,
  groupOf,
  isBuiltIn,
  type KubeObject,
  leaves,
  type ObjectRef,
  shortName,
} from '../kubernetes/object.js';
import { podTemplatesOf } from '../kubernetes/pod-template.js';
import { counted, listed } from '../text/words.js';
import { followsHelm, runsToEnd, waveOf } from './hooks.js';
import type { Hook, Removal, Step, Write } from './plan.js';

const TIERS = ['foundations', 'configuration', 'bindings', 'workloads', 'webhooks', 'custom'] as const;
type Tier = (typeof TIERS)[number];

/** A built-in kind that is not named here goes with the workloads. */
const KINDS: Partial<Record<Tier, string[]>> = {
  foundations: ['Namespace', 'CustomResourceDefinition'],
  configuration: [
    'ResourceQuota',
    'LimitRange',
    'NetworkPolicy',
    'PodDisruptionBudget',
    'ValidatingAdmissionPolicy',
    'ServiceAccount',
    'Role',
    'ClusterRole',
    'ConfigMap',
    'Secret',
    'PriorityClass',
    'RuntimeClass',
    'IngressClass',
    'StorageClass',
    'CSIDriver',
    'PersistentVolume',
  ],
  // Each of these is checked, on admission, against something of the tier before.
  bindings: [
    'RoleBinding',
    'ClusterRoleBinding',
    'ValidatingAdmissionPolicyBinding',
    'PersistentVolumeClaim',
  ],
  webhooks: ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration', 'APIService'],
};

const SUPPLIES_SECRETS =
  /^(cert-manager\.io|external-secrets\.io|bitnami\.com|secrets-store\.csi\.x-k8s\.io)$/;

/** `served` is false for a kind that the cluster does not know yet. */
function tierOf(object: ObjectRef, served = true): number {
  const group = groupOf(object.apiVersion);
  let tier: Tier = served && SUPPLIES_SECRETS.test(group) ? 'bindings' : 'custom';
  if (isBuiltIn(object)) tier = TIERS.find((each) => KINDS[each]?.includes(object.kind)) ?? 'workloads';
  return TIERS.indexOf(tier);
}

interface Placed {
  index: number;
  write: Write;
  tier: number;
}

/** Splits into groups of equal rank, lowest first. */
function byRank<T>(items: readonly T[], rank: (item: T) => number): T[][] {
  const groups = new Map<number, T[]>();
  for (const item of items) {
    const group = groups.get(rank(item));
    if (group) group.push(item);
    else groups.set(rank(item), [item]);
  }
  return [...groups].sort(([a], [b]) => a - b).map(([, group]) => group);
}

/** What follows a chart comes after every numbered wave. */
const FOLLOWS = 2 ** 32;
const rankOf = ({ write }: Placed): number =>
  waveOf(write.object) + (write.chartPart === 'follows' ? FOLLOWS : 0);
const changed = ({ write }: Placed): boolean => write.action !== 'unchanged';
const indexes = (group: Placed[]): number[] => group.map(({ index }) => index);

/**
 * The steps of a plan: Namespaces and CRDs; configuration; pre hooks; each wave, with a wait for its health; post
 * hooks; the prune. Waves with nothing to wait for between them share one step. Helm's post hooks come before the
 * wait of the charts' last wave, as they do without `helm --wait`: a chart's pods may be waiting for them.
 */
export function orderSteps(
  writes: readonly Write[],
  plan: { deletions: number; furtherJobs: boolean; settle?: string; served: (write: Write) => boolean },
): Step[] {
  const all = writes.map((write, index) => ({
    index,
    write,
    // A quota that changes goes first, since it may be making room for the objects of its own tier.
    tier:
      write.object.kind === 'ResourceQuota' && write.action === 'update'
        ? TIERS.indexOf('foundations')
        : tierOf(write.object, plan.served(write)),
  }));
  const hooks = (phase: Hook['phase']): Placed[] =>
    all.filter((p) => p.write.hook?.phase === phase && (changed(p) || p.write.startedBy));
  const ordinary = all.filter(({ write }) => !write.hook || write.hook.phase === 'sync');

  const preHooks = hooks('pre');
  const chartsWithHooks = new Set(preHooks.map(({ write }) => write.chartPart === 'chart' && write.group));
  const mayRead = readableBy(preHooks.map(({ write }) => write.object));
  const isEarly = (placed: Placed): boolean => {
    const { tier, write } = placed;
    if (write.followsStandIn) return false;
    if (tier === TIERS.indexOf('foundations')) return write.chartPart !== 'follows';
    // Helm's pre hooks come before all of their chart's ordinary objects, configuration included.
    const held = write.chartPart === 'chart' && chartsWithHooks.has(write.group);
    const isWanted = rankOf(placed) < 0 || (rankOf(placed) === 0 && mayRead(write.object));
    return preHooks.length > 0 && tier < TIERS.indexOf('workloads') && isWanted && !held;
  };

  const steps: Step[] = [];
  const apply = (group: Placed[], label = ''): void => {
    const waves = byRank(group.filter(changed), ({ tier }) => tier).map(indexes);
    if (waves.length === 0) return;
    const previous = steps.at(-1);
    if (previous?.kind === 'apply') {
      waves.unshift(...previous.waves);
      steps.pop();
    }
    steps.push({ kind: 'apply', title: `Apply ${counted(waves.flat().length, 'object')}${label}`, waves });
  };
  const run = (phase: Hook['phase'], among = hooks(phase)): void => {
    const waves = inHookOrder(among).map(({ index }) => [index]);
    if (waves.length > 0)
      steps.push({ kind: 'hook', title: `Run ${counted(waves.length, `${phase} hook`)}`, waves });
  };

  run('delete');
  apply(ordinary.filter(isEarly));
  run('pre');
  const waves = byRank(ordinary, rankOf);
  const lastOfCharts = waves.findLast((wave) => wave.every(({ write }) => write.chartPart !== 'follows'));
  const isEager = ({ write }: Placed): boolean =>
    lastOfCharts !== undefined && followsHelm(write.object) && !write.waits && write.chartPart !== 'follows';
  for (const wave of waves) {
    const [rank = 0] = wave.map(rankOf);
    const label = waves.length === 1 ? '' : rank > FOLLOWS / 2 ? ' after the charts' : ` of wave ${rank}`;
    apply(
      wave.filter((placed) => !isEarly(placed)),
      label,
    );
    if (wave === lastOfCharts) run('post', hooks('post').filter(isEager));
    const awaited = wave.filter(({ write }) => write.awaited);
    const objects = indexes(awaited);
    const last = wave === waves.at(-1);
    if (objects.length > 0 || (last && plan.furtherJobs)) {
      steps.push({
        kind: 'wait',
        title: `Wait for ${namesOf(awaited)}${label}${settlingNote(awaited, plan.settle)}`,
        objects,
        last,
      });
    }
  }
  run(
    'post',
    hooks('post').filter((hook) => !isEager(hook)),
  );
  if (plan.deletions > 0) steps.push({ kind: 'prune', title: `Delete ${counted(plan.deletions, 'object')}` });
  else if (writes.some(({ retainsClaims }) => retainsClaims))
    steps.push({ kind: 'prune', title: 'Restore the claim retention policy' });
  run('post-delete');
  return steps;
}

/** A pod may read any configuration. A custom resource is given only the ConfigMaps and Secrets that it names. */
function readableBy(hooks: KubeObject[]): (object: KubeObject) => boolean {
  if (hooks.some((hook) => podTemplatesOf(hook).some(({ custom }) => !custom)) || hooks.every(isBuiltIn))
    return () => true;
  const named = new Set(leaves(hooks));
  return (object) => !['ConfigMap', 'Secret'].includes(groupKind(object)) || named.has(object.metadata.name);
}

function namesOf(awaited: Placed[]): string {
  const names = awaited.map(({ write }) => shortName(write.object));
  return listed(names, 3) || 'the Jobs that the project lists';
}

function settlingNote(awaited: Placed[], settle: string | undefined): string {
  const unprobed = awaited.filter(({ write }) => !write.wait && unprobedContainers(write.object).length > 0);
  if (unprobed.length === 0 || !settle || milliseconds(settle) === 0) return '';
  const names = listed(
    unprobed.map(({ write }) => write.object.metadata.name),
    3,
  );
  return `, and watch ${names} for ${settle}, for want of a readiness probe`;
}

/** One at a time, as Helm runs them: by weight, what a Job needs before the Job, then by name. */
function inHookOrder(hooks: Placed[]): Placed[] {
  const weight = ({ write }: Placed): number => write.hook?.weight ?? 0;
  const need = ({ write, tier }: Placed): number => (runsToEnd(write.object) ? TIERS.length : tier);
  const name = ({ write }: Placed): string => write.object.metadata.name;
  return hooks.toSorted((a, b) => weight(a) - weight(b) || need(a) - need(b) || (name(a) < name(b) ? -1 : 1));
}

/** Groups to delete one after another: the reverse of the order of applying. */
export function deletionOrder(removals: readonly Removal[]): Removal[][] {
  const rank = ({ ref, wave = 0 }: Removal): number =>
    tierOf(ref) === 0 ? Infinity : -(wave * TIERS.length + tierOf(ref));
  return byRank(removals, rank);
}

/** For each write, a number that is lower the earlier it is applied. What is not written is there already: 0. */
export function waveNumbers(steps: readonly Step[]): Map<number, number> {
  const waves = steps.flatMap((step) => ('waves' in step ? step.waves : []));
  return new Map(waves.flatMap((wave, number) => wave.map((index): [number, number] => [index, number + 1])));
}
