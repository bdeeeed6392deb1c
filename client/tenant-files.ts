import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import type { TenantOptions } from './tenants.js';
import { invalidInput, messageOf, type Problem, problemsOf } from '../model/failure.js';
import { namespaceName } from '../model/release/release.js';
import { TENANT } from '../model/tenant/kind.js';
import { tenantSpec } from '../model/tenant/spec.js';
import { readDocuments } from '../store/documents/read.js';

const manifest = z.object({
  apiVersion: z.literal(TENANT.apiVersion),
  kind: z.literal(TENANT.kind),
  metadata: z.object({
    name: namespaceName,
    namespace: namespaceName.optional(),
    labels: z.record(z.string(), z.string()).optional(),
  }),
  spec: tenantSpec.optional(),
});

/** Every file is checked before any tenant is changed. */
export async function readTenants(paths: string[], namespace: string): Promise<TenantOptions[]> {
  const tenants: TenantOptions[] = [];
  const problems: Problem[] = [];
  for (const path of paths) {
    const bytes = await (path === '-' ? buffer(process.stdin) : readFile(path)).catch((error: unknown) => {
      throw invalidInput({ place: path, cause: messageOf(error) });
    });
    const read = readDocuments(bytes, path);
    problems.push(...read.problems);
    for (const { value, line } of read.documents) {
      const { data, error } = manifest.safeParse(value);
      if (data) tenants.push({ namespace, ...data.metadata, spec: (value as TenantOptions).spec });
      else
        problems.push(
          ...problemsOf(error, 'document').map((each) => ({
            ...each,
            place: `${path}:${line}: ${each.place}`,
          })),
        );
    }
  }
  if (problems.length > 0) throw invalidInput(...problems);
  if (tenants.length === 0) throw invalidInput({ place: paths.join(', '), cause: `holds no ${TENANT.kind}` });
  return tenants;
}
