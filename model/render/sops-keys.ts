import * as z from 'zod';
import { display, groupKind, type ObjectRef } from '../kubernetes/object.js';
import { chartsOf } from '../project/source.js';
import { matchesGlob } from '../text/patterns.js';
import type { Job } from './job.js';

const text = z.string().min(1);

/** Keys of a shared worker, and the releases for which it decrypts with them. */
export const sopsKeys = z
  .strictObject({
    namespaces: z.array(text).min(1).describe('A release must stay within these; "*" matches any text.'),
    clusters: z.array(text).min(1).optional().describe('And within these. Default: all.'),
    allowClusterScoped: z.boolean().default(false).describe('It may have cluster-scoped objects too.'),
    ageKeyFile: text.optional().describe('Holds age identities.'),
    kms: z
      .array(text)
      .default([])
      .describe('Keys of AWS, Google Cloud, Azure or Vault, each as it is given to "sops encrypt".'),
    env: z
      .array(z.string().regex(/^[A-Z][A-Z\d]*_[A-Z\d_*]+$/, 'expected a name such as VAULT_TOKEN or AWS_*'))
      .default([])
      .describe("The worker's variables that hold the login for those."),
  })
  .refine(({ ageKeyFile, kms }) => ageKeyFile ?? kms.length > 0, 'expected "ageKeyFile" or "kms"');
export type SopsKeys = z.infer<typeof sopsKeys>;

/** Something that decrypted values can get into. Without a namespace, it is cluster-scoped. */
export interface SecretReach {
  what: string;
  cluster: string;
  namespace?: string;
}

/** The record, and each chart's namespace. */
export function reachOfJob(
  { release, sources }: Pick<Job, 'release' | 'sources'>,
  clusters: readonly string[],
): SecretReach[] {
  const places = [
    { what: 'the release record', namespace: release.namespace },
    ...chartsOf({ sources }).map(({ name, namespace = release.namespace }) => ({
      what: `chart ${name}`,
      namespace,
    })),
  ];
  return clusters.flatMap((cluster) => places.map((place) => ({ ...place, cluster })));
}

export function reachOfObject(object: ObjectRef, cluster: string): SecretReach {
  const { name, namespace } = object.metadata;
  return { what: display(object), cluster, namespace: groupKind(object) === 'Namespace' ? name : namespace };
}

export function serves(keys: SopsKeys, { cluster, namespace }: SecretReach): boolean {
  if (keys.clusters && !keys.clusters.some((pattern) => matchesGlob(pattern, cluster))) return false;
  if (namespace === undefined) return keys.allowClusterScoped;
  return keys.namespaces.some((pattern) => matchesGlob(pattern, namespace));
}

export function beyondKeys(file: string, { what, cluster, namespace }: SecretReach): string {
  const where = namespace === undefined ? 'is cluster-scoped' : `is in namespace ${namespace}`;
  const setting = namespace === undefined ? 'allowClusterScoped' : 'namespaces';
  return (
    `${file}: its key does not serve ${what}, which ${where} in cluster ${cluster}\n` +
    `  fix: move that to another release, or widen "${setting}" under render.sops in the worker's configuration`
  );
}

/** A key that an encrypted file names, as sops gives it to a key service. */
export interface MasterKey {
  age?: { recipient: string };
  pgp?: { fingerprint: string };
  aws?: { arn: string; role: string };
  gcp?: { resource: string };
  azure?: { vault: string; name: string; version: string };
  vault?: { address: string; engine: string; name: string };
}

/** As "sops encrypt" takes it. */
export function nameOfKey({ age, pgp, aws, gcp, azure, vault }: MasterKey): string {
  if (aws) return aws.role ? `${aws.arn}+${aws.role}` : aws.arn;
  if (azure) return `${azure.vault}/keys/${azure.name}/${azure.version}`;
  if (vault) return `${vault.address}/v1/${vault.engine}/keys/${vault.name}`;
  return age?.recipient ?? pgp?.fingerprint ?? gcp?.resource ?? 'a key of another kind';
}

/** An age recipient needs no check: only the identities of `ageKeyFile` are there to try. */
export function mayUse({ ageKeyFile, kms }: SopsKeys, key: MasterKey): boolean {
  if (key.age) return ageKeyFile !== undefined;
  const name = nameOfKey(key);
  return !key.pgp && (kms.includes(name) || (Boolean(key.azure) && kms.includes(name.replace(/\/\w*$/, ''))));
}
