import proto from '@temporalio/proto';
import { expect, test } from 'vitest';
// @ts-expect-error Scripts are plain JavaScript.
import { lazyRoot } from '../../scripts/build/lazy-protos.js';
// @ts-expect-error Scripts are plain JavaScript.
import { protoPackages } from '../../scripts/build/proto-packages.js';

const at = (root: any, path: string) => path.split('.').reduce((holder, name) => holder[name], root);

/** A message with every field set, to a few levels down. */
function sample(type: any, depth = 0): object {
  const valueOf = ({ resolvedType, type: scalar }: any): unknown => {
    if (resolvedType) return resolvedType.values ? 1 : depth < 2 ? sample(resolvedType, depth + 1) : {};
    return { string: 'text', bytes: Buffer.from('bytes'), bool: true }[scalar as string] ?? 7;
  };
  const fields = type.fieldsArray.map((field: any) => {
    const value = valueOf(field.resolve());
    return [field.name, field.map ? { 1: value } : field.repeated ? [value, value] : value];
  });
  return Object.fromEntries(fields);
}

test("the CLI's on-demand protocol reads and writes Temporal's messages exactly as the SDK's own does", () => {
  const packages = protoPackages() as Record<string, string>;
  const lazy = lazyRoot(packages);
  let compared = 0;
  for (const path of [
    'temporal.api.workflowservice.v1',
    'temporal.api.history.v1',
    'temporal.api.enums.v1',
  ]) {
    for (const name of Object.keys(JSON.parse(packages[path]!))) {
      const [theirs, ours] = [at(proto, `${path}.${name}`), at(lazy, `${path}.${name}`)];
      if (theirs.methods) continue;
      if (!theirs.fields) {
        expect({ ...ours }).toEqual({ ...theirs });
        continue;
      }
      const message = sample(theirs);
      const bytes = theirs.encode(message).finish();
      expect(Buffer.compare(ours.encode(message).finish(), bytes), name).toBe(0);
      expect(JSON.stringify(ours.decode(bytes)), name).toBe(JSON.stringify(theirs.decode(bytes)));
      compared++;
    }
  }
  expect(compared).toBeGreaterThan(200);
});
