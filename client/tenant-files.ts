import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import type { TenantOptions } from './tenant-changes.js';
import { invalidInput, messageOf, type Problem, problemsOf } from '../model/failure.js';
import type { Fields } from '../model/kubernetes/object.js';
import { parseSet } from '../model/render/set-flags.js';
import { assign } from '../model/render/values.js';
import { rollStrategy } from '../model/roll/request.js';
import { namespaceName } from '../model/release/release.js';
import { TENANT } from '../model/tenant/kind.js';
import { tenantSpec } from '../model/tenant/spec.js';
import { readDocuments } from '../source/documents/read.js';
import { readSettings } from '../source/documents/settings.js';
import { readValues } from '../source/documents/values.js';

/** What `kubectl get` prints beside the fields that count here. */
const OTHER_METADATA = [
  ...[
    'annotations',
    'finalizers',
    'ownerReferences',
    'managedFields',
    'uid',
    'resourceVersion',
    'generation',
  ],
  ...['creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds', 'generateName', 'selfLink'],
];
const unread = z.unknown().optional();

/** Strict, since a misspelled or misindented `spec` would otherwise reset a tenant to the defaults. */
const manifest = z.strictObject({
  apiVersion: z.literal(TENANT.apiVersion),
  kind: z.literal(TENANT.kind),
  metadata: z.strictObject({
    ...Object.fromEntries(OTHER_METADATA.map((field) => [field, unread])),
    name: namespaceName,
    namespace: namespaceName.optional(),
    labels: z.record(z.string(), z.string()).optional(),
  }),
  spec: tenantSpec.optional(),
  status: unread,
});

/** Of another kind, only that is reported, and not each of its fields. */
const kindOnly = z.object({ apiVersion: manifest.shape.apiVersion, kind: manifest.shape.kind });

async function bytesOf(path: string): Promise<Buffer> {
  return (path === '-' ? buffer(process.stdin) : readFile(path)).catch((error: NodeJS.ErrnoException) => {
    throw invalidInput(
      error.code === 'EISDIR'
        ? { place: path, cause: 'is a folder', fix: 'name each file with -f' }
        : { place: path, cause: messageOf(error) },
    );
  });
}

/** Every file is checked before any tenant is changed. */
export async function readTenants(paths: string[], defaultNamespace: string): Promise<TenantOptions[]> {
  const tenants: TenantOptions[] = [];
  const problems: Problem[] = [];
  const places = new Map<string, string>();
  for (const path of paths) {
    const read = readDocuments(await bytesOf(path), path);
    problems.push(...read.problems);
    for (const { value, line } of read.documents) {
      const place = `${path}:${line}`;
      const { data, error } = manifest.safeParse(value);
      if (error) {
        const found = problemsOf(kindOnly.safeParse(value).error ?? error, 'document');
        problems.push(...found.map((each) => ({ ...each, place: `${place}: ${each.place}` })));
        continue;
      }
      const { name, namespace = defaultNamespace, labels } = data.metadata;
      const key = `${namespace}/${name}`;
      const first = places.get(key);
      if (first)
        problems.push({ place, cause: `the tenant ${key} is also at ${first}`, fix: 'keep only one' });
      else places.set(key, place);
      tenants.push({ namespace, name, labels, spec: (value as TenantOptions).spec });
    }
  }
  if (problems.length > 0) throw invalidInput(...problems);
  if (tenants.length === 0) throw invalidInput({ place: paths.join(', '), cause: `holds no ${TENANT.kind}` });
  return tenants;
}

/** An empty file, as a failed script leaves one, would roll every tenant with no gate. */
const strategyFile = z
  .looseObject({})
  .refine((given) => Object.keys(given).length > 0, 'is empty: give the steps, or roll without a file')
  .pipe(rollStrategy);

/** The steps and the other settings of a roll. */
export async function readStrategy(path: string): Promise<z.output<typeof rollStrategy>> {
  return readSettings(await bytesOf(path), path, strategyFile);
}

/** A merge patch of a spec, from `--patch` and `--set`. */
export function readPatch(text = '{}', assignments: string[] = []): Fields {
  return assign(readValues(Buffer.from(text), '--patch'), assignments.flatMap(parseSet));
}
