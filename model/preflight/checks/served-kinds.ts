import { memoised } from '../../data/keyed.js';
import { CRD, definitionOf, isCrd } from '../../kubernetes/crd.js';
import { display, groupOf, type Kind, type KubeObject, listAt, refTo } from '../../kubernetes/object.js';
import { listed, nearest } from '../../text/words.js';
import type { CheckContext } from '../check.js';
import { block, checkEach, type CheckFinding, warn } from '../findings.js';

/** What there is to say of every object of one kind. */
type KindFinding = (object: KubeObject) => CheckFinding;

export async function servedKinds(context: CheckContext): Promise<CheckFinding[]> {
  const { intents, deletions, cluster } = context;
  const judgeKind = memoised((kind: Kind) => kindFindingOf(context, kind));
  // What the dry run accepted is served today, and only a change of CRDs can end that.
  const doubtful = intents.filter(({ unverified }) => unverified !== undefined || cluster.changes(CRD));
  const pruned = deletions.filter(isCrd);
  return checkEach(doubtful, async ({ object }) => {
    const gone = definitionOf(object, pruned);
    if (gone) return block(object, `needs ${display(gone)}, which this deploy prunes`, 'keep the CRD');
    return (await judgeKind({ apiVersion: object.apiVersion, kind: object.kind }))?.(object);
  });
}

async function kindFindingOf(
  { cluster, lookups, bundle, supplied }: CheckContext,
  wanted: Kind,
): Promise<KindFinding | undefined> {
  const { apiVersion, kind } = wanted;
  const definition = cluster.definition(wanted);
  if (definition) {
    const served = listAt(definition, 'spec', 'versions').filter((version) => version.served);
    const versions = served.map(({ name }) => `${groupOf(apiVersion)}/${String(name)}`);
    if (versions.includes(apiVersion)) return undefined;
    const message = `uses ${apiVersion}, which ${display(definition)} of this ${bundle.stack ? 'stack' : 'release'} does not serve`;
    return (object) =>
      block(object, message, versions.length ? `use ${listed(versions)}` : 'serve a version');
  }
  const declared = [...bundle.declarations.preflight.controllerKinds, ...(supplied?.controllerKinds ?? [])];
  if (declared.some((each) => each.apiVersion === apiVersion && each.kind === kind)) return undefined;
  if (await lookups.plural(wanted)) return undefined;

  const { kinds, unavailable } = await lookups.served();
  const service = apiVersion.split('/').reverse().join('.');
  const toCome = cluster.intent(refTo('apiregistration.k8s.io/v1', 'APIService', service));
  if (unavailable.includes(apiVersion) || toCome?.action === 'create') {
    const message = `uses the aggregated API ${apiVersion}, which does not answer yet, so its kinds are unknown`;
    return (object) => warn(object, message, `check APIService/${service}`);
  }
  const message = `is a ${kind} of ${apiVersion}, which this cluster does not serve`;
  const fix = alternativeTo(wanted, kinds);
  return (object) => block(object, message, fix);
}

function alternativeTo({ apiVersion, kind }: Kind, served: Kind[]): string {
  const group = groupOf(apiVersion);
  const namesakes = served.filter((each) => each.kind === kind);
  const sameGroup = namesakes.find((each) => groupOf(each.apiVersion) === group);
  // Built-in kinds have moved between groups, as Ingress did. A custom kind of the same name is another kind.
  const moved = group.includes('.') ? undefined : namesakes[0];
  const successor = sameGroup ?? moved;
  if (successor) return `use apiVersion ${successor.apiVersion}, in which the cluster serves ${kind}`;
  const siblings = served.filter((each) => each.apiVersion === apiVersion).map((each) => each.kind);
  const near = nearest(kind, siblings);
  const install =
    'install its CRD first, add the CRD to the release, or list the kind under preflight.controllerKinds';
  return near ? `did you mean ${near}? Otherwise ${install}` : install;
}
