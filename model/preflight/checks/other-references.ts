import { at, display, groupKind, listAt, refTo, type KubeObject, type ObjectRef } from '../../object.js';
import { formatQuantity } from '../../quantity.js';
import { selectsNode } from '../../selector.js';
import { classesAndAccountOf } from '../admission/trial.js';
import { amountsAt, podAmounts } from '../amounts.js';
import { block, judge, warn, type Check, type Verdict } from '../check.js';
import { CLAIM, claimTemplatesOf, makesClaim, storageClassOf } from '../claims.js';
import { allNodes, nodesFor } from '../nodes.js';
import type { Scene } from '../scene.js';
import { comesTooLate, type Workload } from '../workload.js';

const STATEFUL_SET = { apiVersion: 'apps/v1', kind: 'StatefulSet' };

export const otherReferences: Check = {
  name: 'other-references',
  async run(scene) {
    const { workloads, intents } = scene;
    const newClaims = intents.filter(
      ({ object, action }) => action === 'create' && groupKind(object) === CLAIM.kind,
    );
    const reports = [
      ...workloads.flatMap((workload) => {
        const { object, rollsOut, startsPods } = workload;
        const needs = [...classesAndAccountOf(workload), ...claimsOf(workload)];
        const templates = rollsOut ? [...claimTemplatesOf(object), ...ephemeralClaimsOf(workload)] : [];
        return [
          ...needs.map((ref) => judge(object, () => judgeNeed(scene, workload, ref))),
          ...templates.map((claim) => judge(object, () => judgeStorageClass(scene, object, claim))),
          ...(startsPods ? [judge(object, () => judgePlacement(scene, workload))] : []),
        ];
      }),
      ...newClaims.map(({ object }) => judge(object, () => judgeStorageClass(scene, object, object))),
    ];
    return (await Promise.all(reports)).flat();
  },
};

function claimsOf({ spec, namespace, object }: Workload): ObjectRef[] {
  // A claim template takes the place of the volume of the same name.
  const templates = claimTemplatesOf(object).map(({ metadata }) => metadata.name);
  return listAt(spec, 'volumes').flatMap((volume) => {
    const name = at(volume, 'persistentVolumeClaim', 'claimName');
    const own = typeof name === 'string' && name && !templates.includes(String(volume.name));
    return own ? [refTo(CLAIM.apiVersion, CLAIM.kind, name, namespace)] : [];
  });
}

function ephemeralClaimsOf({ spec }: Workload): unknown[] {
  return listAt(spec, 'volumes').flatMap((volume) => at(volume, 'ephemeral', 'volumeClaimTemplate') ?? []);
}

async function judgeNeed({ future }: Scene, workload: Workload, ref: ObjectRef): Promise<Verdict> {
  const { object, custom } = workload;
  const needs = `needs ${display(ref)}`;
  const intent = future.intent(ref);
  if (intent?.action === 'create' && comesTooLate(intent, workload.intent)) {
    const fix = `move the ${ref.kind} to an earlier wave, or the hook to a later one`;
    return block(object, `is a pre hook and ${needs}, which is applied only after it`, fix);
  }
  if (future.prunes(ref))
    return block(object, `${needs}, which this deploy prunes`, 'keep it in the release');

  const found = await future.get(ref);
  if (found?.metadata.deletionTimestamp && ref.kind === CLAIM.kind) {
    return block(object, `${needs}, which is being deleted`, 'wait until it is gone, and create it again');
  }
  const made = (set: KubeObject): boolean =>
    claimTemplatesOf(set).some((template) => makesClaim(set, template, ref.metadata.name));
  const sets = ref.kind === CLAIM.kind ? future.intents(STATEFUL_SET, workload.namespace) : [];
  if (found || sets.some((set) => made(set.object))) return undefined;
  // The controller of a custom resource often makes the account and the claims that its template names.
  const report = custom && ref.metadata.namespace ? warn : block;
  return report(object, `${needs}, which does not exist`, 'add it to the release, or correct the name');
}

async function judgeStorageClass({ future }: Scene, object: KubeObject, claim: unknown): Promise<Verdict> {
  const name = storageClassOf(claim);
  if (!name || at(claim, 'spec', 'volumeName')) return undefined;
  if (await future.get(refTo('storage.k8s.io/v1', 'StorageClass', name))) return undefined;
  const message = `claims storage of StorageClass/${name}, which does not exist`;
  return warn(object, message, 'correct the name, or provide the class or a volume of that class');
}

async function judgePlacement(scene: Scene, workload: Workload): Promise<Verdict> {
  const { object } = workload;
  const spec = (await scene.trial(workload)).admitted ?? workload.spec;
  const requests = [...podAmounts(spec, 'requests')].filter(([, amount]) => amount > 0n);
  const selects = spec.nodeName ?? spec.nodeSelector ?? at(spec, 'affinity', 'nodeAffinity');
  if (!selects && requests.length === 0) return undefined;

  const unless = 'unless an autoscaler adds such a node';
  const nodes = await nodesFor(scene.lookups, spec);
  if (nodes.length === 0) {
    const tainted = (await allNodes(scene.lookups)).some((node) => selectsNode(spec, node));
    if (tainted) {
      return warn(object, 'tolerates none of the nodes that it selects', `add a toleration, ${unless}`);
    }
    return warn(object, 'has a node selector or affinity that no node matches', `correct it, ${unless}`);
  }
  const rooms = nodes.map((node) => amountsAt(node, 'status', 'allocatable'));
  if (rooms.some((room) => requests.every(([name, amount]) => amount <= (room.get(name) ?? 0n))))
    return undefined;
  const asked = requests.map(([name, amount]) => `${name} ${formatQuantity(amount)}`).join(', ');
  return warn(object, `requests ${asked}, which fits no node`, `lower the requests, ${unless}`);
}
