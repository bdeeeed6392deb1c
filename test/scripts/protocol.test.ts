import proto from '@temporalio/proto';
import { expect, test } from 'vitest';
// @ts-expect-error Scripts are plain JavaScript.
import { protocolRoot } from '../../scripts/build/protocol/root.js';
// @ts-expect-error Scripts are plain JavaScript.
import { protocolTables } from '../../scripts/build/protocol/tables.js';

const tables = protocolTables() as Record<string, string>;
const ours = protocolRoot(tables);
const at = (root: any, path: string) => path.split('.').reduce((holder, name) => holder[name], root);
const names = Object.entries(tables)
  .filter(([path]) => path.startsWith('temporal.api.'))
  .flatMap(([path, text]) => Object.keys(JSON.parse(text)).map((name) => `${path}.${name}`));

const FULL = { string: 'größe', bytes: Buffer.from('bytes'), bool: true, int64: -(2 ** 40), number: 7 };
const ZERO = { string: '', bytes: Buffer.alloc(0), bool: false, int64: 0, number: 0 };

/** A message with every field set, to some levels down. Of each oneof, the first member at odd levels, else the last. */
function sample(type: any, values: Record<string, unknown>, depth: number): object {
  const valueOf = ({ resolvedType, type: scalar }: any): unknown => {
    if (!resolvedType) return values[scalar] ?? values.number;
    if (resolvedType.values) return values === ZERO ? 0 : 1;
    return depth > 0 ? sample(resolvedType, values, depth - 1) : {};
  };
  const chosen = type.fieldsArray.filter(
    ({ partOf, name }: any) => !partOf || partOf.oneof.at(depth % 2 ? 0 : -1) === name,
  );
  const fields = chosen.map((field: any) => {
    const value = valueOf(field.resolve());
    return [field.name, field.map ? { 1: value } : field.repeated ? [value, value] : value];
  });
  return Object.fromEntries(fields);
}

/** What a reader of a message sees, defaults and oneofs included. */
function seen(type: any, message: any): unknown {
  const valueOf = (field: any, value: any): unknown => {
    if (value !== null && field.resolvedType?.fields) return seen(field.resolvedType, value);
    return value !== null && field.type === 'bytes' ? [...value] : value;
  };
  const fields = type.fieldsArray.map((field: any) => {
    const value = message[field.resolve().name];
    return field.map || field.repeated
      ? Object.entries(value).map(([key, each]) => [key, valueOf(field, each)])
      : valueOf(field, value);
  });
  return [fields, type.oneofsArray.map(({ name }: any) => message[name])];
}

test("the CLI's tables write and read each of Temporal's messages exactly as the SDK's own code does", () => {
  const messages = names.filter((name) => at(proto, name)?.fields);
  expect(messages.length).toBeGreaterThan(700);
  for (const name of messages) {
    const theirs = at(proto, name);
    for (const message of [{}, sample(theirs, FULL, 1), sample(theirs, FULL, 0), sample(theirs, ZERO, 1)]) {
      const bytes = Buffer.from(theirs.encode(message).finish());
      expect(Buffer.from(at(ours, name).encode(message).finish()).toString('hex'), name).toBe(
        bytes.toString('hex'),
      );
      expect(JSON.stringify(seen(theirs, at(ours, name).decode(bytes))), name).toBe(
        JSON.stringify(seen(theirs, theirs.decode(bytes))),
      );
    }
  }
});

test('enumerations map names to numbers and back, nested ones too', () => {
  for (const name of [
    'temporal.api.enums.v1.WorkflowExecutionStatus',
    'grpc.health.v1.HealthCheckResponse.ServingStatus',
  ]) {
    expect(at(ours, name)).toMatchObject({ ...at(proto, name), 1: at(proto, name)[1] });
  }
});

test('a field that a later server adds is skipped', () => {
  const { WorkflowType } = ours.temporal.api.common.v1;
  expect(WorkflowType.decode(Buffer.from([0x7a, 1, 0x78, 0x0a, 1, 0x61, 0x70, 5])).name).toBe('a');
});
