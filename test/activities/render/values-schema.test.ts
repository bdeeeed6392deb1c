import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { schemaFetcher } from '../../../activities/sources/helm/schema-fetch.js';
import { listen } from '../../support/registry.js';
import { chartFiles, refusal, render } from '../../support/render.js';
import { scratchFolder } from '../../support/sandbox.js';

const PRIVATE = join(scratchFolder({ 'private.json': '{"const": "private-text"}' }), 'private.json');
const DRAFT_4 = 'http://json-schema.org/draft-04/schema#';
const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';

/** By path: a schema, its text, or a status. `HOST` stands for the server's own. */
async function serve(answers: Record<string, object | string | number>) {
  const server = await listen(({ url = '', headers }, response) => {
    const answer = answers[url] ?? 404;
    if (typeof answer === 'number') return response.writeHead(answer, { location: '/moved.json' }).end();
    const text = typeof answer === 'string' ? answer : JSON.stringify(answer);
    return response.end(text.replaceAll('HOST', headers.host!));
  });
  onTestFinished(server.close);
  return { ...server, origin: `http://${server.host}`, paths: () => server.requests.map(({ url }) => url) };
}

const renderWith = (schema: object, values = '{}') =>
  render(chartFiles('web', { 'values.schema.json': JSON.stringify(schema), 'values.yaml': values }), {
    paths: ['web'],
  });

test.each([
  ['a path', { $ref: PRIVATE }],
  ['a relative path', { $ref: `..${PRIVATE}` }],
  ['an id that moves the base', { allOf: [{ $id: `${PRIVATE}?`, $ref: '#' }] }],
  ['an id of draft 4', { $schema: DRAFT_4, id: `file://${PRIVATE}?`, allOf: [{ $ref: '#' }] }],
])("a chart's schema cannot reach a file by %s", async (_, schema) => {
  expect(await refusal(renderWith(schema))).toMatchObject({
    type: 'InvalidInput',
    message: expect.stringContaining(`chart app: values.schema.json: refers to file://${PRIVATE},`),
  });
});

test.each([
  ['$ref', { $ref: `file://${PRIVATE}` }],
  ['another spelling', `{"\\u0024ref" : "FILE:${PRIVATE}"}`],
  ['$dynamicRef', { $dynamicRef: `file://${PRIVATE}` }],
  ['$schema', { $schema: `file://${PRIVATE}` }],
  ['$id', { $id: `file://${PRIVATE}.other`, $ref: 'private.json' }],
  ['a pointer into data', { $ref: '#/default', default: { $ref: `file://${PRIVATE}` } }],
  [
    'a pointer into a const',
    { $ref: '#/const', const: { id: `file://${PRIVATE}`, $ref: `file://${PRIVATE}` } },
  ],
  [
    'an id in an enum',
    { $ref: '#/enum/0', enum: [{ allOf: [{ $ref: 'private.json' }], $id: `file://${PRIVATE}.other` }] },
  ],
  ['a further schema', { $ref: '//HOST/b.json' }],
  ['a redirect', 302],
])('a fetched schema cannot reach a file by %s', async (_, answer) => {
  const last = { $ref: `file://${PRIVATE}` };
  const { origin } = await serve({ '/a.json': answer, '/b.json': last, '/moved.json': last });
  const { message } = await refusal(renderWith({ $ref: `${origin}/a.json` }));
  expect(message).toContain(`chart app: the schema ${origin}/`);
  expect(message).toContain(`refers to file://${PRIVATE},`);
  expect(message).not.toContain('private-text');
});

test('fetched schemas validate, each by its own draft, and only those in use are fetched', async () => {
  const { origin, paths } = await serve({
    '/v1/pod.json': {
      $schema: DRAFT_7,
      properties: { port: { $ref: 'all.json#/definitions/port' }, name: { $ref: '/name.json' } },
    },
    '/v1/all.json': {
      $schema: DRAFT_4,
      definitions: { port: { maximum: 10, exclusiveMaximum: true }, unused: { $ref: 'missing.json' } },
    },
    '/name.json': { $schema: 'http://json-schema.org/schema#', type: 'string' },
  });
  const schema = { $id: `${origin}/v1/values.json`, properties: { pod: { $ref: 'pod.json' } } };
  expect((await renderWith(schema, 'pod: {port: 9, name: a}')).objects).toHaveLength(1);
  expect(paths().sort()).toEqual(['/name.json', '/v1/all.json', '/v1/pod.json']);
  const { message } = await refusal(renderWith(schema, 'pod: {port: 10, name: 1}'));
  expect(message).toContain("at '/pod/port': exclusiveMaximum: got 10, want 10");
  expect(message).toContain("at '/pod/name': got number, want string");
});

test("a subchart's schema may name itself, and a part of itself by its id", async () => {
  const { origin, paths } = await serve({});
  const schema = {
    allOf: [{ $ref: 'file:///values.schema.json#/$defs/a' }, { $ref: `${origin}/b.json` }],
    $defs: { a: { required: ['a'] }, b: { $id: `${origin}/b.json`, required: ['b'] } },
  };
  const files = chartFiles('web', {
    'values.schema.json': '{"$id": "values.json"}',
    'charts/db/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0\n',
    'charts/db/values.schema.json': JSON.stringify(schema),
  });
  const { message } = await refusal(render(files, { paths: ['web'] }));
  expect(message).toMatch(/db:[^]*missing property 'a'[^]*missing property 'b'/);
  expect(paths()).toEqual([]);
});

test.each(['id', '$id'])('a URL under %s in a const or an enum is data', async (key) => {
  const { origin, paths } = await serve({});
  const value = { [key]: `${origin}/a`, more: [{ [key]: 'file:///b' }] };
  const schema = {
    $id: `${origin}/values.json`,
    properties: { one: { const: value }, properties: { enum: [1, value] } },
  };
  const values = JSON.stringify({ one: value, properties: value });
  expect((await renderWith(schema, values)).objects).toHaveLength(1);
  expect((await refusal(renderWith(schema, values.replace('/a', '/c')))).message).toContain("at '/one'");
  expect(paths()).toEqual([]);
});

test('a property that is named const has a schema, which its id finds', async () => {
  const { origin, paths } = await serve({});
  const $id = `${origin}/port.json`;
  const schema = { properties: { const: { $id, type: 'integer' }, port: { $ref: $id } } };
  expect((await refusal(renderWith(schema, 'port: a'))).message).toContain('got string, want integer');
  expect(paths()).toEqual([]);
});

test('a login in a URL is sent, and errors show the URL without it', async () => {
  const { host, requests } = await serve({ '/a.json': {} });
  const { message } = await refusal(renderWith({ $ref: `http://me:hunter%4022@${host}/a.json#/none` }));
  expect(requests[0]?.headers.authorization).toBe(`Basic ${btoa('me:hunter@22')}`);
  expect(message).toContain(`"http://${host}/a.json#/none" not found`);
});

test.each([
  [404, 'cannot be fetched: the server answered 404', false],
  [503, 'cannot be fetched: the server answered 503', true],
  ['<html>', 'is not JSON', false],
])('the answer %s is reported as "%s", and retried: %s', async (answer, cause, retryable) => {
  const { origin } = await serve({ '/a.json': answer });
  expect(await refusal(renderWith({ $ref: `${origin}/a.json` }))).toMatchObject({
    retryable,
    message: expect.stringContaining(`the schema ${origin}/a.json: ${cause}`),
  });
});

test('a redirect is followed only to a URL that is allowed', async () => {
  const { origin, paths } = await serve({ '/a.json': 302, '/moved.json': {} });
  const fetchWith = (allowed: string) => schemaFetcher([`${origin}/${allowed}`])(`${origin}/a.json`, 'a');
  await expect(fetchWith('a.json')).rejects.toThrow(`may not fetch ${origin}/moved.json`);
  expect(paths()).toEqual(['/a.json']);
  expect(String(await fetchWith('*'))).toBe('{}');
});

test.each([
  [500, 2],
  [2, 30 * 2 ** 20],
])('one chart may fetch %i schemas of %i bytes, and no more', async (count, size) => {
  const { origin } = await serve({ '/a.json': '{}'.padEnd(size) });
  const fetchSchema = schemaFetcher(['*']);
  for (let done = 0; done < count; done++) await fetchSchema(`${origin}/a.json`, 'a');
  await expect(fetchSchema(`${origin}/a.json`, 'a')).rejects.toThrow('passes the limit');
});
