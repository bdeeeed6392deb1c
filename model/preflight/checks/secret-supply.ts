import { grouped } from '../../grouped.js';
import { ANNOTATIONS } from '../../names.js';
import { display, identity, type ObjectRef } from '../../object.js';
import { releaseKey } from '../../release/release.js';
import { block, displayAll, judgeEach, warn, type Check, type Verdict } from '../check.js';
import { demandsOf } from '../demands.js';
import type { Scene } from '../scene.js';
import { neededBy, SECRET_SUPPLY, SUPPLY_FIX } from '../secret-supply.js';
import { comesTooLate, type Workload } from '../workload.js';

export const secretSupply: Check = {
  name: SECRET_SUPPLY,
  run(scene) {
    const uses = scene.workloads
      .flatMap((workload) =>
        demandsOf(workload.spec, workload.namespace).map(({ ref }) => ({ ref, workload })),
      )
      .filter(({ ref }) => ref.kind === 'Secret');
    return judgeEach(
      grouped(uses, ({ ref }) => identity(ref)).values(),
      ([{ ref }]) => ref,
      (same) => judgeSecret(scene, same[0].ref, [...new Set(same.map(({ workload }) => workload))]),
    );
  },
};

async function judgeSecret(scene: Scene, secret: ObjectRef, consumers: Workload[]): Promise<Verdict> {
  const { future, supply, bundle } = scene;
  const source = supply.renders(secret) ? secret : supply.supplier(secret)?.object;
  if (source) return judgeHooks(scene, secret, consumers, [source]);
  // These two are reported by `required-secrets` and by `references`.
  const declared = supply.declaration(secret);
  if (declared?.supply === 'required' || future.prunes(secret)) return undefined;

  const needed = neededBy(consumers.map(({ object }) => object));
  const live = await future.today(secret);
  if (live) {
    // With --target, the rest of the release is not in the bundle.
    const ours = live.metadata.annotations?.[ANNOTATIONS.release] === releaseKey(bundle.release);
    if (declared || (ours && bundle.targets)) return undefined;
    return warn(secret, `${needed}; this cluster has it, but nothing supplies or declares it`, SUPPLY_FIX);
  }
  if (declared) {
    const message = `${needed} and is declared as ${declared.supply}, but is not in the cluster yet`;
    return warn(secret, message, 'make sure that its supplier runs; the pods wait for it until the timeout');
  }
  const creators = supply.creators(secret);
  if (creators.length === 0) {
    return block(secret, `${needed}, but does not exist, and nothing supplies or declares it`, SUPPLY_FIX);
  }
  const message = `${needed} and does not exist yet; ${displayAll(creators)} may create it at run time`;
  const fix = 'if so, declare it under "secrets" in windlass.yaml with "supply: generated"';
  return [warn(secret, message, fix), ...(await judgeHooks(scene, secret, consumers, creators))];
}

/** Blocks each pre hook that would wait for ever, because every source of its Secret comes after it. */
async function judgeHooks({ future }: Scene, secret: ObjectRef, consumers: Workload[], sources: ObjectRef[]) {
  const intents = sources.flatMap((source) => future.intent(source) ?? []);
  const stuck = consumers.filter(({ intent }) => intents.every((source) => comesTooLate(source, intent)));
  if (stuck.length === 0 || (await future.today(secret))) return [];
  const by = sources[0] === secret ? '' : `, by ${displayAll(sources)}`;
  const message = `is a pre hook and needs ${display(secret)}, which is supplied only in a later wave${by}`;
  const fix = 'supply the Secret in an earlier wave, or make this a post hook';
  return stuck.map(({ object }) => block(object, message, fix));
}
