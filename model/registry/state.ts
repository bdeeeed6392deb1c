import type { z } from 'zod';
import type { Problem } from '../failure.js';
import type { Fields } from '../object.js';
import { type Verdict, withCondition } from '../resource/conditions.js';
import type { ResourceName } from '../resource/kind.js';
import { shortened } from '../resource/run-failure.js';
import { PORT } from './pod.js';
import type { applyRegistry, deleteRegistry, RegistryStatus } from './resource.js';
import { blamesTemplate } from './validate.js';

const MOST_RETIRED = 20;
/** The UID of a registry that has no resource. */
const DIRECT = 'direct';

export interface Registry {
  uid: string;
  generation: number;
  spec: Fields;
  /** Whether a custom resource stands behind it. */
  owned: boolean;
  deleting?: boolean;
  /** Set once the spec is known to be invalid. Nothing is tried until it changes. */
  problems?: Problem[];
  failures: number;
  status?: RegistryStatus;
}

/** All that the workflow of one name knows. */
export interface RegistryState {
  registry?: Registry;
  /** Created under this name while the one before was still being removed. */
  successor?: Registry;
  retired: string[];
}

/** Whether the message is news. Duplicates, late arrivals and messages of a deleted registry are not. */
export function receiveApply(state: RegistryState, message: z.infer<typeof applyRegistry>): boolean {
  const { uid = DIRECT, spec, resource } = message;
  const slot = state.registry?.deleting ? 'successor' : 'registry';
  const held = state[slot]?.uid === uid ? state[slot] : undefined;
  const generation = message.generation ?? (held?.generation ?? 0) + 1;
  const gone =
    uid !== DIRECT && (state.retired.includes(uid) || (slot === 'successor' && state.registry?.uid === uid));
  // A resource says what its registry is. A caller who wants otherwise changes the resource.
  if (gone || generation <= (held?.generation ?? 0) || (state[slot]?.owned && !resource)) return false;
  if (state[slot] && !held) retire(state, state[slot].uid);
  state[slot] = { uid, generation, spec, owned: resource !== undefined, failures: 0, status: held?.status };
  return true;
}

export function receiveDelete(state: RegistryState, message: z.infer<typeof deleteRegistry>): boolean {
  const { uid = DIRECT, generation = 1, resource } = message;
  if (state.successor?.uid === uid && !resource) state.successor = undefined;
  // A worker that was down hears of the deletion first, and must still clean up and let the resource go.
  const slot =
    state.registry && state.registry.uid !== uid && state.registry.deleting ? 'successor' : 'registry';
  const registry = (state[slot] ??= {
    uid,
    generation,
    spec: {},
    owned: resource !== undefined,
    failures: 0,
  });
  if (registry.uid !== uid || registry.deleting || (registry.owned && !resource)) return false;
  Object.assign(registry, {
    deleting: true,
    failures: 0,
    generation: Math.max(generation, registry.generation),
  });
  return true;
}

export function retire(state: RegistryState, uid: string): void {
  state.retired = [...state.retired, uid].slice(-MOST_RETIRED);
}

/** What a look at a registry found. */
export interface Standing extends Verdict {
  phase: RegistryStatus['phase'];
  readyReplicas?: number;
}

export function invalid(problems: readonly Problem[]): Standing {
  return { phase: 'Failed', reason: 'ValidationFailed', message: describe(problems) };
}

const describe = (problems: readonly Problem[]): string =>
  shortened(problems.map(({ place, cause }) => `${place}: ${cause}`).join('; '));

export function statusAfter(
  { name, namespace }: ResourceName,
  registry: Registry,
  standing: Standing,
  now: number,
): RegistryStatus {
  const { phase, message, readyReplicas = registry.status?.readyReplicas ?? 0 } = standing;
  const faults = blamesTemplate(registry.problems ?? []);
  const template =
    faults.length > 0
      ? { reason: 'InvalidPodTemplateSpec', message: describe(faults) }
      : { reason: 'ValidPodTemplateSpec', message: 'no fault was found in it' };
  const ready = withCondition(registry.status?.conditions ?? [], 'Ready', phase === 'Ready', standing, now);
  return {
    ...{ phase, message, readyReplicas, observedGeneration: registry.generation },
    ...(phase === 'Ready' && { url: `http://${name}-api.${namespace}:${PORT}` }),
    conditions: registry.deleting
      ? ready
      : withCondition(ready, 'PodTemplateValid', faults.length === 0, template, now),
  };
}
