import { display, type ObjectRef } from '../../object.js';
import { listed, nearest } from '../../words.js';
import { block, judgeEach, warn, type Check, type Verdict } from '../check.js';
import { demandsOf, keysOf, pullSecretsOf, type Demand } from '../demands.js';
import type { Scene } from '../scene.js';
import { comesTooLate, type Workload } from '../workload.js';

/** Kubernetes publishes this ConfigMap in every namespace. */
const ROOT_CA = 'kube-root-ca.crt';
const OR_OPTIONAL = 'or mark the reference optional';

/** A Secret that is absent altogether is left to `secret-supply`, which names all its workloads at once. */
export const references: Check = {
  name: 'references',
  async run(scene) {
    const uses = scene.workloads.flatMap((workload) => {
      const { spec, namespace, object } = workload;
      return [
        ...demandsOf(spec, namespace).map((demand) => ({
          object,
          decide: () => judgeDemand(scene, workload, demand),
        })),
        ...pullSecretsOf(spec, namespace).map((ref) => ({
          object,
          decide: () => judgePullSecret(scene, workload, ref),
        })),
      ];
    });
    return judgeEach(
      uses,
      ({ object }) => object,
      ({ decide }) => decide(),
    );
  },
};

function named({ kind, metadata }: ObjectRef): string {
  return `${kind} ${metadata.namespace}/${metadata.name}`;
}

async function judgeDemand(scene: Scene, workload: Workload, { ref, key }: Demand): Promise<Verdict> {
  const { future, supply } = scene;
  const { object } = workload;
  const reads = `reads ${key === undefined ? '' : `key "${key}" of `}${named(ref)}`;
  const lacks = (keys: string[], clause: string): Verdict => {
    if (key === undefined || keys.includes(key)) return undefined;
    const near = nearest(key, keys);
    const fix = `${near ? `did you mean "${near}"? Otherwise ` : ''}add the key, ${OR_OPTIONAL}`;
    return block(object, `${reads}, ${clause} ${keys.length ? `only: ${listed(keys, 20)}` : 'no keys'}`, fix);
  };
  if (ref.kind === 'ConfigMap' && ref.metadata.name === ROOT_CA) return lacks(['ca.crt'], 'which has');

  const supplier = supply.supplier(ref);
  if (supplier && (key === undefined || supplier.keys.includes(key))) return undefined;
  const after = await future.get(ref);
  if (supplier && !supply.renders(ref)) {
    const by = display(supplier.object);
    if (!supplier.open) return lacks(supplier.keys, `to which ${by} writes`);
    if (after && keysOf(after).includes(key ?? '')) return undefined;
    return warn(object, `${reads}, and ${by} does not say whether it writes that key`, 'check its source');
  }
  if (future.prunes(ref)) {
    return block(object, `${reads}, which this deploy prunes`, `keep it in the release, ${OR_OPTIONAL}`);
  }
  if (!after) {
    const promised = supply.declaration(ref)?.keys ?? [];
    if (ref.kind === 'Secret') return promised.length > 0 ? lacks(promised, 'which declares') : undefined;
    return block(object, `${reads}, which does not exist`, `add it to the release, ${OR_OPTIONAL}`);
  }

  const intent = future.intent(ref);
  const holdsToday = !!intent?.live && (key === undefined || keysOf(intent.live).includes(key));
  if (key !== undefined && !keysOf(after).includes(key)) {
    if (!holdsToday) return lacks(keysOf(after), 'which has');
    return block(object, `${reads}, which this deploy removes`, `keep the key, ${OR_OPTIONAL}`);
  }
  const leftToSupply = ref.kind === 'Secret' && !intent?.live;
  if (intent && comesTooLate(intent, workload.intent) && !holdsToday && !leftToSupply) {
    const message = `is a pre hook and ${reads}, which is applied only after it`;
    return block(object, message, `move the ${ref.kind} to an earlier wave, or the hook to a later one`);
  }
  return undefined;
}

async function judgePullSecret(
  { future, supply }: Scene,
  workload: Workload,
  ref: ObjectRef,
): Promise<Verdict> {
  if (supply.covers(ref) || (await future.get(ref))) return undefined;
  const why = future.prunes(ref) ? 'this deploy prunes' : 'does not exist';
  const fix = 'add it to the release, or remove it from imagePullSecrets';
  return warn(workload.object, `pulls its images with ${named(ref)}, which ${why}`, fix);
}
