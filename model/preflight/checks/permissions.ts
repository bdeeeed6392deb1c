import { at, groupOf, type KubeObject, listAt, type ObjectRef, refTo } from '../../kubernetes/object.js';
import type { Intent } from '../../plan/plan.js';
import { listed } from '../../text/words.js';
import type { CheckContext } from '../check.js';
import {
  allFindings,
  block,
  checkEach,
  type CheckFinding,
  checkObject,
  type CheckResult,
  namespaceRef,
  releaseRef,
  warn,
} from '../findings.js';
import {
  accessesOf,
  type AccessRequest,
  describeAccess,
  grants,
  type PolicyRule,
  RBAC_GROUP,
} from '../rbac.js';

const EVERYTHING: AccessRequest = { verb: '*', group: '*', resource: '*' };
const RECORD_VERBS = ['get', 'create', 'update', 'delete'];
const MAY_NOT = 'but the worker may not';
const GRANT = "grant that to the worker's identity";

/** The plan's dry run has proved most writes, escalation included. Only the rest is asked about. */
export async function permissions(context: CheckContext): Promise<CheckFinding[]> {
  const { writes, deletions, bundle, lookups } = context;
  const refused = writes.flatMap(({ object, refusal }) =>
    refusal?.reason === 'forbidden'
      ? [block(object, `may not be written by the worker: ${refusal.message}`, GRANT)]
      : [],
  );
  if (writes.length + deletions.length === 0) return refused;
  if (await lookups.allowed(EVERYTHING).catch(() => false)) return refused;

  const untried = writes.filter(
    ({ object, predicted, refusal }) => groupOf(object.apiVersion) === RBAC_GROUP && !predicted && !refusal,
  );
  const lacks = await allFindings([
    checkObject(releaseRef(bundle.release), () => judgeRecord(context)),
    ...deletions.map((object) => checkObject(object, () => judgeVerbs(context, object, ['delete']))),
    checkEach(writes, (intent) => judgeVerbs(context, intent.object, unproved(intent))),
    checkEach(untried, ({ object }) => judgeEscalation(context, object)),
  ]);
  return [...refused, ...lacks];
}

function unproved({ action, hook, live, unverified }: Intent): string[] {
  const remade = action === 'replace' || (!!hook && !!live);
  // A server-side apply is a patch, and one that makes the object needs `create` as well.
  return [
    ...(remade || (action === 'create' && unverified !== undefined) ? ['create'] : []),
    ...(remade || unverified !== undefined ? ['patch'] : []),
    ...(remade || hook?.deleteOn.length ? ['delete'] : []),
  ];
}

async function may({ lookups }: CheckContext, access: AccessRequest): Promise<boolean> {
  const rules = access.namespace ? await lookups.rules(access.namespace).catch(() => []) : [];
  if (rules.some((rule) => grants(rule, access))) return true;
  // One answer for the whole kind serves all of its objects.
  if (await lookups.allowed({ ...access, name: undefined })) return true;
  return access.name !== undefined && lookups.allowed(access);
}

async function lacking(context: CheckContext, accesses: AccessRequest[]): Promise<string[]> {
  const answers = await Promise.all(accesses.map((access) => may(context, access)));
  return [...new Set(accesses.filter((_, index) => !answers[index]).map(describeAccess))];
}

function blockIfLacking(object: ObjectRef, why: string, missing: string[], fix = GRANT): CheckFinding[] {
  return missing.length > 0 ? [block(object, `${why} ${listed(missing)}`, fix)] : [];
}

async function judgeRecord(context: CheckContext): Promise<CheckFinding[]> {
  const { release, charts = [] } = context.bundle;
  const { namespace } = release;
  const secrets = await lacking(
    context,
    RECORD_VERBS.map((verb) => ({ verb, resource: 'secrets', namespace })),
  );
  const record = blockIfLacking(releaseRef(release), `is recorded in Secrets, ${MAY_NOT}`, secrets);
  for (const name of new Set([namespace, ...charts.flatMap((chart) => chart.namespace ?? [])])) {
    if (await context.cluster.hasNamespaceToday(name)) continue;
    const create = await lacking(context, [{ verb: 'create', resource: 'namespaces' }]);
    record.push(...blockIfLacking(namespaceRef(name), `must be created, ${MAY_NOT}`, create));
  }
  return record;
}

async function judgeVerbs(context: CheckContext, object: KubeObject, verbs: string[]): Promise<CheckResult> {
  if (verbs.length === 0) return [];
  const { name, namespace } = object.metadata;
  const plural = await context.cluster.plural(object);
  const target = { group: groupOf(object.apiVersion), resource: plural ?? '*', name, namespace };
  const missing = await lacking(
    context,
    verbs.map((verb) => ({ verb, ...target })),
  );
  const done = verbs.includes('patch') ? 'written' : 'deleted';
  if (plural) return blockIfLacking(object, `is ${done} by this deploy, ${MAY_NOT}`, missing);
  if (missing.length === 0) return [];
  const message = 'is of a kind that is not served yet, so it is unknown whether the worker may write it';
  return [warn(object, message, `make sure that the worker may create and patch ${object.kind} objects`)];
}

/** RBAC lets nobody grant what they do not hold themselves, unless they may `escalate` or `bind` the role. */
async function judgeEscalation(context: CheckContext, object: KubeObject): Promise<CheckFinding[]> {
  const { namespace } = object.metadata;
  const bound = at<{ kind: string; name: string }>(object, 'roleRef');
  const { kind, name } = bound ?? { kind: object.kind, name: object.metadata.name };
  const verb = bound ? 'bind' : 'escalate';
  const resource = kind === 'Role' ? 'roles' : 'clusterroles';
  if (await may(context, { verb, group: RBAC_GROUP, resource, name, namespace })) return [];

  const fix = `grant the worker the same, or "${verb}" on ${resource}`;
  const role = await context.cluster.get(
    refTo(object.apiVersion, kind, name, kind === 'Role' ? namespace : undefined),
  );
  if (!role) {
    const message = `binds the ${kind} ${name}, which does not exist`;
    return [block(object, message, 'add the role, or let the worker bind it')];
  }
  const granted = listAt<PolicyRule>(role, 'rules').flatMap((rule) => accessesOf(rule, namespace));
  const missing = await lacking(context, object.aggregationRule ? [EVERYTHING] : granted);
  return blockIfLacking(object, 'grants what the worker does not hold:', missing, fix);
}
