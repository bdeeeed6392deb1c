import type { StatusCause } from '../controller/status.js';
import { sameValue } from '../data/canonical.js';
import { ownValue } from '../data/keyed.js';
import type { Fields } from '../kubernetes/object.js';
import { listed } from '../text/words.js';
import { POOL_CONFIG_MAP } from './kind.js';
import type { Pin } from './messages.js';
import type { PoolView } from './settings.js';
import type { Size, TenantSpec } from './spec.js';

/** One render of a template: the tenant itself, whose `group` is empty, or one of its resource groups. */
export interface TenantMember {
  group: string;
  pool: string;
  namespace: string;
  version: string;
  /** The id of the pool's template, values and namespace. */
  revision?: string;
  /** It was deployed before it had a revision, perhaps from other files. */
  assumed?: boolean;
  replicas: number;
}

/** All that decides what is deployed. */
export interface Target {
  members: [TenantMember, ...TenantMember[]];
  plan?: string;
  values: Fields;
}

/** What a tenant runs of one pool. Its release record keeps this, for a workflow that has lost its history. An empty version is not known. */
export type RecordedPin = Pick<TenantMember, 'pool' | 'namespace' | 'version' | 'revision'>;

/** The provenance of the revision that a deploy of this target leaves. */
export function provenanceOf({ members }: Target): Record<string, string> {
  const pins = members.map(({ pool, namespace, version, revision }): RecordedPin => ({
    pool,
    namespace,
    version,
    revision,
  }));
  const byPool = new Map(pins.map((pin) => [pin.pool, pin]));
  return { version: members[0].version, pools: JSON.stringify([...byPool.values()]) };
}

/** Undefined for a record of 0.1.0, which has only the version of the tenant's own pool. */
export function pinsIn({ pools }: Record<string, string>): RecordedPin[] | undefined {
  return pools === undefined ? undefined : (JSON.parse(pools) as RecordedPin[]);
}

/** The revision to which a roll takes a tenant. Only the stored revision knows the namespace. */
export interface PoolPin extends Pin {
  pool: string;
  namespace?: string;
}

interface PoolPlacement {
  group: string;
  pool: PoolView;
  size: Size;
}

/** The tenant first, then its groups by name, each with its pool. */
export function place(spec: TenantSpec, pools: PoolView[]): PoolPlacement[] | StatusCause {
  const own = spec.poolSelector || pools[0]?.name;
  const groups = Object.entries(spec.resourceGroups).sort(([a], [b]) => (a < b ? -1 : 1));
  const placed: PoolPlacement[] = [];
  for (const [group, size] of [['', { ...spec, pool: own }] as const, ...groups]) {
    const name = size.pool || own;
    const pool = pools.find((known) => known.name === name);
    if (!pool) {
      const field = group ? `spec.resourceGroups.${group}.pool` : 'spec.poolSelector';
      const known = listed(pools.map((other) => other.name));
      return { reason: 'UnknownPool', message: `${field}: no pool is named "${name}"; there are: ${known}` };
    }
    placed.push({ group, pool, size: { ...size, maxReplicas: size.maxReplicas ?? spec.maxReplicas } });
  }
  return placed;
}

export interface TargetContext {
  pools: PoolView[];
  /** By pool. */
  limits: Record<string, string | undefined>;
  revisions?: Record<string, string>;
  /** A tenant stays on the versions and revisions that it runs, except in the pools that `adopts` names, or all for `*`. */
  applied?: Target;
  /** Stands in for `applied` until there is one. */
  recorded?: RecordedPin[];
  adopts?: string[];
  pin?: PoolPin;
}

export type Resolution =
  { target: Target; clamped: string[]; refusal?: undefined } | { target?: undefined; refusal: StatusCause };

export function resolveTarget(
  spec: TenantSpec,
  { pools, limits, revisions, applied, recorded, ...asked }: TargetContext,
): Resolution {
  const running = applied?.members ?? recorded;
  const { adopts = [], pin } = spec.holdRevision && running ? {} : asked;
  const placed = place(spec, pools);
  if (!Array.isArray(placed)) return { refusal: placed };
  const members: TenantMember[] = [];
  const clamped: string[] = [];
  for (const { group, pool, size } of placed) {
    const bounded = boundReplicas(size, pool, ownValue(limits, pool.name));
    if (bounded.refusal) return bounded;
    if (bounded.clamped) clamped.push(`${group ? `group ${group}` : 'the tenant'} ${bounded.clamped}`);
    const { name, namespace, version } = pool;
    const current = { pool: name, namespace, version, revision: ownValue(revisions, name) };
    const pinned = adoptsPool(adopts, name) ? undefined : running?.find((each) => each.pool === name);
    const own = { group, replicas: bounded.replicas };
    const chosen = pin?.pool === name ? pin : pinned;
    if (chosen?.version === '') return { refusal: versionUnknown(name) };
    members.push({ ...current, ...chosen, ...(!revisions && { namespace }), ...own });
  }
  const { plan, values } = spec;
  return { target: { members: members as Target['members'], ...(plan && { plan }), values }, clamped };
}

function versionUnknown(pool: string): StatusCause {
  const cause = `its workflow was lost, and its record does not say which version of pool ${pool} it runs`;
  const fix = 'it runs on as it is until `windlass tenant reconcile` takes it to the current one';
  return { reason: 'VersionUnknown', message: `${cause}: ${fix}` };
}

/** The pools that a spec names. The empty name stands for that of a tenant which has none yet. */
export function poolsAskedBy({ poolSelector, resourceGroups }: TenantSpec, pinned = ''): string[] {
  return [poolSelector || pinned, ...Object.values(resourceGroups).flatMap(({ pool }) => pool || [])];
}

export function adoptsPool(adopts: string[] = [], pool: string): boolean {
  return adopts.includes(pool) || adopts.includes('*');
}

/** Pins each member that has no revision to its pool's current one. */
export function withRevisions(target: Target, revisions: Record<string, string>): Target {
  const members = target.members.map((member) => {
    const revision = member.revision ? undefined : ownValue(revisions, member.pool);
    return revision ? { ...member, revision, assumed: true } : member;
  });
  return { ...target, members: members as Target['members'] };
}

/** Whether two targets could come from one spec, whatever the pools have. */
export function sameSpec(one: Target, other: Target): boolean {
  const asked = ({ members, plan, values }: Target) => [
    plan,
    values,
    members.map(({ group, pool, replicas }) => [group, pool, replicas]),
  ];
  return sameValue(asked(one), asked(other));
}

/** Whether a spec gives the templates what they have not had from it: values, a plan or a pool. */
export function bringsNewInput(spec: TenantSpec, applied: Target | undefined): boolean {
  if (!applied) return true;
  const isNew = (name: string): boolean => !applied.members.some(({ pool }) => pool === name);
  return (
    poolsAskedBy(spec, applied.members[0].pool).some(isNew) ||
    !sameValue([spec.plan, spec.values], [applied.plan, applied.values])
  );
}

export function moveRefused(moves: string[], claims: string[]): StatusCause {
  const message = `moving ${listed(moves)} would leave behind the data in ${listed(claims)}: go back, or allow it with allowMove`;
  return { reason: 'MoveRefused', message };
}

/** In words, each member that would run somewhere else. */
export function movesBetween(from: Target, to: Target): string[] {
  return to.members.flatMap(({ group, pool, namespace }) => {
    const before = from.members.find((member) => member.group === group);
    if (!before || (before.pool === pool && before.namespace === namespace)) return [];
    const way =
      before.pool === pool
        ? `namespace ${before.namespace} to ${namespace}`
        : `pool ${before.pool} to ${pool}`;
    return `${group ? `group ${group}` : 'the tenant'} from ${way}`;
  });
}

/** An upgrade changes the version, the revision, the plan, the values or the pool of something that runs. Anything else is scaling. */
export function changeBetween(from: Target, to: Target): 'upgrade' | 'scale' | undefined {
  const moved = to.members.some((member) => {
    const before = from.members.find(({ group }) => group === member.group);
    return before && !sameValue({ ...before, replicas: 0 }, { ...member, replicas: 0 });
  });
  if (moved || from.plan !== to.plan || !sameValue(from.values, to.values)) return 'upgrade';
  return sameValue(from, to) ? undefined : 'scale';
}

export function namespacesOf(target: Target | undefined): string[] {
  return [...new Set(target?.members.map(({ namespace }) => namespace))];
}

export type Bounded = { replicas: number; clamped?: string; refusal?: undefined } | { refusal: StatusCause };

/** `limit` is the text in the pool's ConfigMap, if there is any. */
export function boundReplicas(
  size: Size,
  pool: Pick<PoolView, 'namespace' | 'minReplicas'>,
  limit: string | undefined,
): Bounded {
  if (size.maxReplicas === undefined && !/^-?\d{1,9}$/.test(limit?.trim() ?? '')) {
    const place = `key "maxReplicas" of ConfigMap ${pool.namespace}/${POOL_CONFIG_MAP}`;
    const fix = 'set it to a whole number, or set maxReplicas in the spec';
    return limit === undefined
      ? { refusal: { reason: 'PoolLimitMissing', message: `${place} is missing: ${fix}` } }
      : { refusal: { reason: 'PoolLimitInvalid', message: `${place} is ${JSON.stringify(limit)}: ${fix}` } };
  }
  const maximum = Math.max(1, size.maxReplicas ?? Number(limit));
  const minimum = Math.min(Math.max(1, size.minReplicas ?? pool.minReplicas), maximum);
  const asked = size.replicas ?? minimum;
  const replicas = Math.min(Math.max(asked, minimum), maximum);
  if (replicas === asked) return { replicas };
  return {
    replicas,
    clamped: `asks for ${asked} replicas and gets ${replicas}, within ${minimum} to ${maximum}`,
  };
}
