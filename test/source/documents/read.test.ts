import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { readDocuments } from '../../../source/documents/read.js';
import { readSettings } from '../../../source/documents/settings.js';
import { rulesIn } from '../../../source/pack/ignore-rules.js';
import { scratchFolder } from '../../support/sandbox.js';
import { refuseEncrypted } from '../../../source/documents/values.js';

const read = (text: string | Uint8Array) => readDocuments(Buffer.from(text), 'f.yaml');
const values = (text: string | Uint8Array) => read(text).documents.map(({ value }) => value);
const TEXT = 'a: é\nb: |\n  x\n  y\n';

test.each([
  ['a byte order mark', Buffer.from(`\ufeff${TEXT}`)],
  ['CRLF', Buffer.from(TEXT.replaceAll('\n', '\r\n'))],
  ['UTF-16 as PowerShell writes it', Buffer.from(`\ufeff${TEXT.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16()],
  [
    'empty documents and directives',
    Buffer.from(`%YAML 1.1\n---\n---\n# none\n--- # here\n${TEXT}...\n---\nnull\n`),
  ],
])('a file with %s reads the same', (_, bytes) => {
  expect(read(bytes)).toMatchObject({ documents: [{ value: { a: 'é', b: 'x\ny\n' } }], problems: [] });
});

test('JSON documents may be joined by --- or by nothing, and each knows its line', () => {
  expect(read('{"a": "} {"}\n---\n\n{"b":\n2}\n{"c": 3}{"d": 4}\n').documents).toEqual([
    { value: { a: '} {' }, line: 1 },
    { value: { b: 2 }, line: 4 },
    { value: { c: 3 }, line: 6 },
    { value: { d: 4 }, line: 6 },
  ]);
});

test('every broken document is reported with its line, and the sound ones are still read', () => {
  const { documents, problems } = read(
    'a: 1\n---\nb:\n\tc: 1\n---\nd: 1\n---\n# note\ne: {{ .Values.e }}\n---\nf: .inf\n',
  );
  expect(documents.map(({ line }) => line)).toEqual([1, 6]);
  expect(problems).toMatchObject([
    { place: 'f.yaml:4', fix: 'indent with spaces, not tabs' },
    { place: 'f.yaml:9', fix: expect.stringContaining('render the template') },
    { place: 'f.yaml:11', cause: 'f is not a finite number' },
  ]);
});

test.each([
  '*hunter22',
  '!hunter22! x',
  '!<hunter22 x',
  '!hunter22^ x',
  '"hunter22\\q"',
  '|hunter22',
  '@hunter22',
  '!!int hunter22',
  'hunter22: x',
])('the error for the value %s does not quote it', (value) => {
  const { problems } = read(`password: ${value}\n`);
  expect(problems).toHaveLength(1);
  expect(JSON.stringify(problems)).not.toContain('hunter22');
  expect(settings(`name: ${value}\n`)).toThrow(/^(?!.*hunter22)/s);
});

test.each([
  ['Latin-1', Buffer.from('a: 1\nb: é\n', 'latin1'), 2],
  ['UTF-16 without a mark', Buffer.from('a: 1\n', 'utf16le'), 1],
  ['UTF-16 with half a character', Buffer.from('\ufeffa: 1\nb: \ud83d\n', 'utf16le'), 2],
  ['UTF-16 that is cut short', Buffer.from('\ufeffa: 1\nb: xy', 'utf16le').subarray(0, -1), 2],
])('%s is refused, not misread', (_, bytes, line) => {
  expect(read(bytes).problems).toMatchObject([{ place: `f.yaml:${line}`, fix: 'save the file as UTF-8' }]);
});

test('a .windlassignore that is not text is refused, and a .gitignore is read as far as it goes', async () => {
  const folder = scratchFolder();
  for (const file of ['.windlassignore', '.gitignore'])
    writeFileSync(join(folder, file), '# é\nold.yaml\n', 'latin1');
  await expect(rulesIn(folder, ['.windlassignore'])).rejects.toThrow('.windlassignore:1: is not valid UTF-8');
  expect((await rulesIn(folder, ['.gitignore']))[0].patterns.ignores('old.yaml')).toBe(true);
});

test('a replacement character that the file really holds is text', () => {
  expect(values('a: \ufffd')).toEqual([{ a: '\ufffd' }]);
});

test('a values file that SOPS encrypted is recognised in UTF-16 too', () => {
  const text = '\ufeffsops:\n  mac: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\n';
  expect(() => refuseEncrypted(Buffer.from(text, 'utf16le'), 'v.yaml')).toThrow('is encrypted with SOPS');
});

test('an integer that would lose digits is refused, except as the bound of a schema', () => {
  for (const text of ['id: 9007199254740993', '{"id": 9007199254740993}']) {
    expect(read(text).problems[0]?.cause).toContain('id is an integer beyond 2^53');
  }
  expect(values('maximum: 9223372036854775807')).toEqual([{ maximum: 2 ** 63 }]);
});

test('what an alias repeats is a copy', () => {
  const [document]: any[] = values('a: &x {k: 1}\nb: *x\n');
  document.a.k = 2;
  expect(document.b).toEqual({ k: 1 });
});

test('JSON reads the same on the fast path and as YAML', () => {
  const json = fc.jsonValue({ stringUnit: 'grapheme' }).map((value) => JSON.stringify({ value }));
  fc.assert(
    fc.property(json, (text) => void expect(values(`${text} # not JSON`)).toEqual(values(text))),
    { seed: 3, numRuns: 300 },
  );
});

test('no input makes the reader throw', () => {
  const tokens = fc.constantFrom(
    ...'a1 \n\n\t:-,[]{}"\'|>#?%',
    '---',
    '&a ',
    '*a',
    '<<: ',
    '!!',
    '!x ',
    ': ',
    '- ',
  );
  const input = fc.oneof(fc.uint8Array(), fc.string({ unit: tokens, maxLength: 30, size: 'max' }));
  fc.assert(
    fc.property(input, (bytes) => {
      JSON.stringify(read(bytes));
      try {
        readSettings(Buffer.from(bytes), 's.yaml', z.unknown());
      } catch (error) {
        expect(error).toMatchObject({ type: 'InvalidInput' });
      }
    }),
    { seed: 5, numRuns: 3000 },
  );
});

const schema = z.strictObject({
  name: z.string(),
  list: z.array(z.strictObject({ port: z.int() })).default([]),
});
const settings = (text: string) => () => readSettings(Buffer.from(text), 's.yaml', schema);

test('a settings file gets the line of each bad field, all at once', () => {
  const attempt = settings(
    '# top\nname: 1.10\nlist:\n  - port: 1\n  - port: x\n    prot: 2\n  - {}\nextra:\n  a: 1\n',
  );
  expect(attempt).toThrow(
    expect.objectContaining({
      problems: [
        { place: 's.yaml:2', cause: expect.stringMatching(/^name: /), fix: 'put it in quotes' },
        { place: 's.yaml:5', cause: expect.stringMatching(/^list\[1\]\.port: /) },
        expect.objectContaining({ place: 's.yaml:6', cause: 'list[1].prot: unknown field' }),
        { place: 's.yaml:7', cause: 'list[2].port: needs a value' },
        expect.objectContaining({ place: 's.yaml:8', cause: 'extra: unknown field' }),
      ],
    }),
  );
});

test('a settings file may not repeat a key, nor hold a second document', () => {
  expect(settings('name: a\nname: b\n')).toThrow('s.yaml:2: is not valid YAML: duplicated mapping key');
  expect(settings('name: a\n---\nname: b\n')).toThrow('s.yaml:3: a second document');
});

const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

test.each([
  ['a tab', 'list:\n\t- 1\n', /s.yaml:2: .*indent with spaces/s],
  ['a template', 'list: []\nname: {{ .Values.name }}\n', /s.yaml:2: .*render the template/s],
  ['an alias with no anchor', 'list: []\nname: *b\n', /s.yaml:2: .*define the anchor/s],
  ['a list that is not indented', 'list: [\n{port: 1}\n]\n', /s.yaml:2: .*further than its key/s],
  ['an alias to itself', 'list: &a [*a]\n', /levels deep/],
  ['deep nesting', `list: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, /levels deep/],
  ['aliases that multiply', `a0: &a0 x\n${bomb}`, /expand past the limit/],
])('a settings file with %s is refused', (_, text, message) => {
  expect(settings(text)).toThrow(message);
});
