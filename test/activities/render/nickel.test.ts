import { describe, expect, test } from 'vitest';
import * as builders from '../../../model/workloads/index.js';
import { ACCEPTED, REFUSED } from '../../model/workloads/cases.js';
import { hasNickel } from '../../support/renderers.js';
import { scratchFolder } from '../../support/sandbox.js';
import { DEFAULTS, GIVEN, renderProject, SEEN } from './programs.js';

const run = (code: string, options = {}) =>
  renderProject({ nickel: 'main.ncl' }, { files: { 'main.ncl': code }, ...options });

const BUILD_EACH = `
  let windlass = import "windlass.ncl" in
  (import "windlass-inputs.json").entries
  |> std.array.map (fun entry =>
    std.record.get_or "kind" "" entry
    |> match { "Deployment" => windlass.deployment, "Service" => windlass.service, "ConfigMap" => windlass.configMap, _ => windlass.preset }
    |> (fun build => build entry)
  )`;

describe.skipIf(!hasNickel).concurrent('Nickel', () => {
  test('is not given a number that a values file has rounded', async () => {
    const files = { 'main.ncl': '[]', 'ids.yaml': 'id: 9007199254740993' };
    await expect(run('[]', { files, valuesFiles: ['ids.yaml'] })).rejects.toThrow('has a number beyond 2^53');
  });

  test('inputs arrive as data, never as code, and a copy of the inputs file in the project does not replace them', async () => {
    const files = {
      'main.ncl':
        '{ apiVersion = "v1", kind = "ConfigMap", metadata.name = "a", data.seen = std.serialize \'Json (import "windlass-inputs.json") }',
      'windlass-inputs.json': '{ "env": "stale" }',
    };
    const { objects } = await renderProject(
      { nickel: { path: 'main.ncl', values: DEFAULTS } },
      { files, ...GIVEN },
    );
    expect(JSON.parse(objects[0].data.seen)).toEqual(SEEN);
  });

  test('snake_case records are converted when the source says so, and named as the cause when it does not', async () => {
    const files = {
      'main.ncl': '[import "schemas/service.ncl"]',
      'schemas/service.ncl':
        '{ api_version = "v1", kind = "Service", metadata.name = "a", spec = { cluster_ip = "None", selector.cost_center = "b" } }',
    };
    const { objects } = await renderProject({ nickel: { path: 'main.ncl', snakeCase: true } }, { files });
    expect(objects).toMatchObject([
      { apiVersion: 'v1', spec: { clusterIP: 'None', selector: { cost_center: 'b' } } },
    ]);
    await expect(renderProject({ nickel: 'main.ncl' }, { files })).rejects.toThrow('set snakeCase: true');
  });

  test("a broken contract of the library points to the user's file and line, and is not retried", async () => {
    const code =
      'let windlass = import "windlass.ncl" in\nwindlass.preset {\n  preset = "solo", name = "api",\n  port = 70000,\n}';
    await expect(run(code)).rejects.toMatchObject({
      retryable: false,
      message: expect.stringMatching(/`port`[^]*between 1 and 65535[^]* main\.ncl:4:/),
    });
  });

  test('an error about the inputs names the field, and quotes no value, however short', async () => {
    const message = await run('(import "windlass-inputs.json").replicas', { values: { pin: 'x7q' } }).then(
      String,
      String,
    );
    expect(message).toContain('missing field `replicas`');
    expect(message).not.toContain('x7q');
  });

  test('windlass.yaml, the TypeScript builders and the Nickel library give identical objects and warnings', async () => {
    const entries = ACCEPTED.map((entry: any, index) =>
      entry.preset
        ? { ...entry, name: `api-${index}` }
        : { ...entry, metadata: { name: `api-${index}`, namespace: 'shop' } },
    );
    const byKind = {
      Deployment: builders.deployment,
      Service: builders.service,
      ConfigMap: builders.configMap,
    } as any;
    const built = entries.map((entry) =>
      entry.preset ? builders.preset(entry) : { manifests: [byKind[entry.kind](entry)], warnings: [] },
    );
    const expected = {
      objects: built.flatMap(({ manifests }) => manifests),
      warnings: built.flatMap(({ warnings }) => warnings.map((warning) => `warns: ${warning}`)),
    };
    expect(expected.warnings).toHaveLength(2);
    expect(await renderProject({ workloads: entries })).toEqual(expected);
    expect(await run(BUILD_EACH, { values: { entries } })).toEqual(expected);
  });

  test.each(REFUSED)('the library refuses %s, as the schemas do', async (_title, entry, _path, words) => {
    const files = {
      'main.ncl': BUILD_EACH.replace('windlass-inputs', 'entries'),
      'entries.json': JSON.stringify({ entries: [entry] }),
    };
    // The first lines are the verdict. Those below quote the library, in which any of these words may stand.
    const verdict = await renderProject({ nickel: 'main.ncl' }, { files }).then(
      String,
      (error) => error.message.split('┌')[0],
    );
    expect(verdict).toContain(words);
  });
});

test('without nickel, the user is told how to install it', async () => {
  await expect(run('[]', { env: { WINDLASS_CACHE: scratchFolder() } })).rejects.toThrow(
    /nickel is not installed[^]*nickel-lang\.org/,
  );
});
