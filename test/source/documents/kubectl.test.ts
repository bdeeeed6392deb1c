import fc from 'fast-check';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { readSettings } from '../../../source/documents/settings.js';
import { readValues } from '../../../source/documents/values.js';
import { readDocuments } from '../../../source/documents/read.js';
import { writeYaml } from '../../../source/documents/bulk.js';
import { corpus, kubectl, scratchFolder } from '../../support/sandbox.js';

const HEAD = 'apiVersion: example.com/v1\nkind: Probe\nmetadata: {name: probe}\n';
const REPEATED = 'spec: {a: 1, a: 2}';
const LOOSE =
  'spec:\n  args: [\n  "a",\n  b\n  ]\n  text: "one\n  two"\n  plain: one\n    two\n  tight: "a"#comment';

/** What kubectl makes of each document of a file, without a word to any server. */
async function byKubectl(file: string): Promise<any[]> {
  const printed = await kubectl(
    'patch',
    '--local',
    '--type=merge',
    '--patch={}',
    '--output=json',
    '--filename',
    file,
  );
  return JSON.parse(`[${printed.replaceAll('\n}\n{', '\n},{')}]`);
}

async function bothReadings(specs: string[]): Promise<{ ours: unknown[]; theirs: unknown[] }> {
  const text = specs.map((spec) => `${HEAD}${spec}\n`).join('---\n');
  const { documents, problems } = readDocuments(Buffer.from(text), 'probe.yaml');
  expect(problems).toEqual([]);
  for (const [index, spec] of specs.entries()) {
    const bytes = Buffer.from(`${HEAD}${spec}\n`);
    expect(readValues(bytes, 'values.yaml')).toEqual(documents[index].value);
    if (spec !== REPEATED && spec !== LOOSE)
      expect(readSettings(bytes, 's.yaml', z.unknown())).toEqual(documents[index].value);
  }
  const theirs = await byKubectl(join(scratchFolder({ 'probe.yaml': text }), 'probe.yaml'));
  expect(theirs).toHaveLength(specs.length);
  const labelled = (all: any[]) => all.map(({ spec }, index) => [specs[index], spec]);
  return { ours: labelled(documents.map(({ value }) => value)), theirs: labelled(theirs) };
}

test('unquoted scalars mean what they mean to kubectl', async () => {
  const words =
    `0644 0o644 0O17 08 09.5 0x1F 0XfF 0b101 -0b11 0b-1 +12 -0 1_000 1__0 _1 1_ 0_8 1e3 1E+3 1e 1.e2 .5 -.5 ._5 .5_0
    1.0 1.10 1e999 no No NO nO yes y Y n on off OFF true True tRUE null Null ~ nil 2024-01-01 2024-01-01T10:00:00Z 12:30
    1:2:3 = << 1,000 1.2.3 0x 0o8 + . 00 9007199254740991 3826648 1234e56 .Nan inf 100m 1Gi`.split(/\s+/);
  const numberLike = fc.string({ unit: fc.constantFrom(...'0011789_.-+exXobE'), minLength: 2, maxLength: 7 });
  const generated = fc.sample(numberLike, { seed: 7, numRuns: 3000 });
  const { ours, theirs } = await bothReadings(
    [words, generated].map(
      (all) => `spec:\n${[...new Set(all)].map((word) => `  "${word}": [${word}]`).join('\n')}`,
    ),
  );
  expect(ours.map((pair: any) => pair[1])).toEqual(theirs.map((pair: any) => pair[1]));
});

test('keys, merges, tags, block scalars and loose indentation read as in kubectl', async () => {
  const { ours, theirs } = await bothReadings([
    'spec: {on: a, n: b, 010: c, 1.50: d, "yes": e, __proto__: {x: 1}}',
    REPEATED,
    'spec:\n  base: &b {a: 1, b: 2}\n  after: {<<: *b, a: 3}\n  before: {a: 3, <<: *b}\n  quoted: {"<<": *b}',
    'spec:\n  x: &x {a: 1}\n  z: &z {a: 2, b: 2}\n  list: {<<: [*x, *z]}\n  twice:\n    <<: *x\n    <<: *z',
    'spec:\n  first: &v 1\n  second: &v 2\n  last: *v',
    'spec: [!!str 1, !!int "7", !!float 1, !!bool "yes", !!binary aGk=, !custom 12, !custom {a: 1}, !!str , ! 12]',
    'spec:\n  keep: |+\n    a\n\n  strip: |-\n    a\n  fold: >\n    a\n    b\n\n     c\n  indent: |2\n      a\n  dashes: |\n    ---\n    a',
    LOOSE,
    'spec: "a"#comment',
    'spec: "\\x41\\u00e9\\U0001F600\\t\\e\\ \\_"',
    "spec: ['it''s', a#b, a:b, http://x/y, é]",
    'spec:\n  ? long\n  : value\n  tab:\tvalue\t\n  list:\n  - - a\n    - b\n  -\n  - c',
  ]);
  expect(ours).toEqual(theirs);
});

test('kubectl and the reader both get back whatever the writer was given', async () => {
  const tricky = fc.constantFrom(
    'no',
    'y',
    '0o17',
    '1_000',
    '1__0',
    '08',
    '<<',
    '=',
    '12:30',
    '---',
    'a\n---\nb',
    ' a',
    '',
    '~',
  );
  const text = fc.oneof(
    tricky,
    fc.string(),
    fc.string({ unit: fc.constantFrom(...'a \n\t#:-é\u0085\u2028') }),
  );
  const value = fc.array(
    fc.oneof(text, fc.integer(), fc.boolean(), fc.dictionary(text, text, { noNullPrototype: true })),
  );
  const specs = fc.sample(value, { seed: 11, numRuns: 200 });
  const { ours, theirs } = await bothReadings(specs.map((spec) => writeYaml({ spec }).slice(0, -1)));
  expect(ours.map((pair: any) => pair[1])).toEqual(specs);
  expect(theirs).toEqual(ours);
});

test('U+2028 and U+2029 are line breaks, as they are to the programs that write them', async () => {
  const gap = fc.constantFrom('\n', '\u2028', '\u2029', ' \u2028', '\n\u2028', '\u2028\n', '\u2028\u2028');
  const line = fc.tuple(gap, fc.constantFrom('   a', '   b c', '     d')).map((parts) => parts.join(''));
  const styles = [
    ['', ''],
    ["'", "'"],
    ['"\\L', '"'],
    ...['|', '|-', '|+', '>', '>-'].map((header) => [`${header}\n   `, '\u2028']),
  ];
  const scalar = fc
    .tuple(fc.constantFrom(...styles), fc.array(line, { maxLength: 4 }))
    .map(([[open, close], lines]) => `${open}x${lines.join('')}${close}`);
  const specs = fc.sample(scalar, { seed: 5, numRuns: 400 }).map((value) => `spec:\n  a: ${value}\n  b: 010`);
  const text = specs.map((spec) => `${HEAD}${spec}\n`).join('---\n');
  const ours = readDocuments(Buffer.from(text), 'probe.yaml').documents.map(({ value }) => value);
  expect(ours).toEqual(await byKubectl(join(scratchFolder({ 'probe.yaml': text }), 'probe.yaml')));
});

test('a separator is text in JSON, and in a block scalar that does not indent what follows it', () => {
  const read = (text: string) => readValues(Buffer.from(text), 'values.yaml');
  expect(read('{"a": "x\u2028 y"}')).toEqual({ a: 'x\u2028 y' });
  expect(read('a: |\n  x\u2028y\nb: 1')).toEqual({ a: 'x\u2028y\n', b: 1 });
});

test.skipIf(!corpus)('the largest real bundle reads as in kubectl', async () => {
  const folder = join(corpus!, 'apps/argo-cd');
  const file = join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.yaml'))!,
  );
  expect(readDocuments(readFileSync(file), file).documents.map(({ value }) => value)).toEqual(
    await byKubectl(file),
  );
});
