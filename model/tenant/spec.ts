import * as z from 'zod';
import { problemsOf } from '../failure.js';
import { namespaceName } from '../release/release.js';
import { refusalIn } from '../controller/refused-spec.js';
import { describeProblems, type StatusCause } from '../controller/status.js';
import { auditLog } from './audit.js';

const MOST_GROUPS = 50;
export const MOST_REPLICAS = 100_000;
const count = z.int().min(0).max(MOST_REPLICAS);

const size = {
  replicas: count.optional().describe('Default: the minimum.'),
  minReplicas: count.optional().describe("Default: the pool's."),
  maxReplicas: count
    .optional()
    .describe('Default: the key maxReplicas of the ConfigMap windlass-pool, if there is one.'),
};

const resourceGroup = z.strictObject({
  pool: z.string().max(63).optional().describe("Default: the tenant's."),
  ...size,
});
export type Size = Omit<z.infer<typeof resourceGroup>, 'pool'>;

export const tenantSpec = z.strictObject({
  poolSelector: z
    .string()
    .max(63)
    .optional()
    .describe("The name of a pool. Default: the one that it is in, or the worker's first."),
  allowMove: z.boolean().optional().describe('Let it change pools although its volume claims stay behind.'),
  plan: z.string().min(1).max(63).optional().describe("One of the pool's plans."),
  suspended: z.boolean().optional().describe('Run no replicas, and keep the data.'),
  holdRevision: z
    .boolean()
    .optional()
    .describe("Stay on the pool's revision that it runs, through any roll."),
  ...size,
  encryptKeyspace: z
    .boolean()
    .default(false)
    .meta({ 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'cannot change' }] })
    .describe('Claim an encrypted keyspace. It cannot change.'),
  resourceGroups: z
    .record(namespaceName, resourceGroup)
    .refine((groups) => Object.keys(groups).length <= MOST_GROUPS, `expected at most ${MOST_GROUPS} groups`)
    .default({})
    .describe('Further groups of replicas, at most 50. The template is rendered once for each.'),
  auditLog: auditLog.prefault({}),
  retainClaims: z
    .boolean()
    .optional()
    .describe("Keep volume claims, and the Secrets beside them, on deletion. Default: the worker's setting."),
  adoptRetained: z
    .boolean()
    .optional()
    .describe('Take over the claims and Secrets that a deleted tenant of this name has left.'),
  values: z
    .record(z.string(), z.unknown())
    .refine((values) => !('tenant' in values), 'the value "tenant" is set by Windlass')
    .default({})
    .describe(
      "For the pool's template. They are sealed before they reach Temporal, unless a caller signals it directly.",
    ),
});
export type TenantSpec = z.infer<typeof tenantSpec>;

const namedSpec = z.object({ name: namespaceName, spec: tenantSpec });

/** `encrypted` is what the tenant's first valid spec said. */
export function readSpec(
  name: string,
  given: unknown,
  encrypted: boolean | undefined,
): { spec: TenantSpec; refusal?: undefined } | { spec?: undefined; refusal: StatusCause } {
  const { data, error } = namedSpec.safeParse({ name, spec: given });
  if (!data) {
    const message = describeProblems(refusalIn(given) ?? problemsOf(error, 'spec'));
    return { refusal: { reason: 'InvalidSpec', message } };
  }
  if (encrypted !== undefined && data.spec.encryptKeyspace !== encrypted) {
    const message = `spec.encryptKeyspace cannot change: set it back to ${encrypted}, or create another tenant`;
    return { refusal: { reason: 'InvalidSpec', message } };
  }
  return { spec: data.spec };
}
