import * as z from 'zod';

const LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const RULE = 'expected lower-case letters, digits and "-", beginning and ending with a letter or digit';

export const namespaceName = z.string().max(63).regex(LABEL, RULE);

/** Dots are allowed, so that derived releases (`tenant.acme`) can stay apart from each other. */
export const releaseName = z
  .string()
  .max(200)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/, RULE);

/** Helm keeps a release's name in a label, and leaves room there for a suffix. */
export const helmReleaseName = releaseName.max(53);

/** A release is a name in a namespace. Its record lives in that namespace, in each cluster that it reaches. */
export const release = z.strictObject({ name: releaseName, namespace: namespaceName });
export type Release = z.infer<typeof release>;

export function releaseKey({ name, namespace }: Release): string {
  return `${namespace}/${name}`;
}

export function noSuchRelease(wanted: Release, clusters: readonly { cluster: string }[]): string {
  const where = clusters.map(({ cluster }) => cluster).join(', ');
  return `there is no release ${releaseKey(wanted)} in ${where}: check the name and the namespace, as \`windlass releases -A\` lists them`;
}
