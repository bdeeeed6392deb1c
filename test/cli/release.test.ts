import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../support/eventually.js';
import { configMap, deployment } from '../support/objects.js';
import { kube, sandbox, scratchFolder, uniqueName } from '../support/sandbox.js';
import { windlass } from '../support/windlass.js';

const stream = (...objects: object[]) => objects.map((object) => JSON.stringify(object)).join('\n---\n');

test.concurrent(
  'a release is planned, deployed, changed, repaired, rolled back and destroyed',
  { timeout: 400_000 },
  async () => {
    const name = uniqueName('cli');
    const release = ['--name', name, '-n', name];
    const settings = (level: string) => ({ input: stream(configMap('app', { level })) });
    const ref = configMap('app', {}, { namespace: name });
    const live = async () => (await (await kube()).get(ref))?.data;

    const planned = await windlass(['plan', '-f', '-', ...release, '--json'], settings('info'));
    expect(JSON.parse(planned.stdout)).toMatchObject({ outcome: 'planned', planDigest: expect.any(String) });
    expect(await live()).toBeUndefined();

    const first = await windlass(['deploy', '-f', '-', ...release], settings('info'));
    expect(first.exitCode, first.stderr).toBe(0);
    expect(first.stdout).toMatch(new RegExp(`^create +ConfigMap/${name}/app[^]*^succeeded `, 'm'));
    expect(first.stderr).toMatch(/^\[ *\d+\.\ds\] \w/m);
    expect(first.stdout + first.stderr).not.toContain('\x1b');

    const markdown = await windlass(['plan', '-f', '-', ...release, '--markdown'], settings('debug'));
    expect(markdown.stdout).toMatch(/^### Windlass plan[^]*```diff\n {2}! data\.level: "info" → "debug"/);

    const colors = { NO_COLOR: '', FORCE_COLOR: '1' };
    const second = await windlass(['deploy', '-f', '-', ...release], { ...settings('debug'), env: colors });
    expect(second.stdout).toContain('\x1b[33m~ data.level: "info" → "debug"\x1b[39m');

    await (await kube()).patch(ref, { data: { level: 'edited' } }, { type: 'merge' });
    const drifted = await windlass(['drift', ...release]);
    expect(drifted.exitCode, drifted.stderr).toBe(3);
    expect(drifted.stdout).toMatch(/changed +ConfigMap.*\n.*data\.level/);
    expect((await windlass(['drift', ...release, '--fix'])).exitCode).toBe(0);
    expect(await windlass(['drift', ...release])).toMatchObject({ exitCode: 0, stdout: 'No drift.' });

    expect((await windlass(['rollback', ...release, '--to', '1'])).exitCode).toBe(0);
    expect(await live()).toEqual({ level: 'info' });
    expect((await windlass(['history', ...release])).stdout).toMatch(
      /^1 .* deploy +succeeded .* tester[^]*^4 .* rollback to 1 +succeeded/m,
    );

    expect((await windlass(['destroy', ...release, '--yes'])).exitCode).toBe(0);
    expect(await live()).toBeUndefined();
    await eventually(async () => {
      const { runs } = JSON.parse((await windlass(['list', ...release, '--limit', '2', '--json'])).stdout);
      expect(runs).toMatchObject([
        { type: 'destroy', outcome: 'succeeded', release: { name, namespace: name } },
        { type: 'rollback', outcome: 'succeeded' },
      ]);
    });
  },
);

test.concurrent(
  "an environment's name finds its release and its cluster, and --no-prune overrides the file",
  async () => {
    const name = uniqueName('cli');
    const cluster = sandbox().contexts[1];
    const project = {
      version: 1,
      name,
      sources: [{ manifests: ['k8s'] }],
      environments: { prod: { cluster, namespace: name, prune: true } },
    };
    const cwd = scratchFolder({
      'windlass.yaml': JSON.stringify(project),
      'k8s/a.json': stream(configMap('a')),
      'k8s/b.json': stream(configMap('b')),
    });
    expect((await windlass(['deploy', 'prod'], { cwd })).exitCode).toBe(0);

    rmSync(join(cwd, 'k8s/b.json'));
    expect((await windlass(['plan', 'prod'], { cwd })).stdout).toMatch(/^delete +ConfigMap.*\/b/m);
    expect((await windlass(['plan', 'prod', '--no-prune'], { cwd })).stdout).toMatch(
      /^leftover +ConfigMap.*\/b/m,
    );
    const history = JSON.parse((await windlass(['history', 'prod', '--json'], { cwd })).stdout);
    expect(history).toMatchObject({ release: { name }, clusters: [{ cluster, revisions: [{ number: 1 }] }] });
  },
);

test.concurrent(
  'a blocked deploy exits 3, a failed one 1 with its log made harmless, and a bad manifest 2',
  async () => {
    const name = uniqueName('cli');
    const deploy = (input: string, ...more: string[]) =>
      windlass(['deploy', '-f', '-', '--name', name, '-n', name, ...more], { input });

    const blocked = await deploy(
      stream({ apiVersion: 'nobody.example.com/v1', kind: 'Widget', metadata: { name: 'w' } }),
    );
    expect(blocked.exitCode, blocked.stderr).toBe(3);
    expect(blocked.stdout).toMatch(/^blocked +Widget.*\n +fix: /m);

    const crashing = deployment('api', { behavior: 'crash', log: '\x1b]0;owned\x07 out of luck' });
    const failed = await deploy(stream(crashing), '--failure-grace', '100ms', '--id', name);
    expect(failed.exitCode, failed.stderr).toBe(1);
    expect(failed.stdout).toMatch(/\| .*owned.* out of luck/);
    expect(failed.stdout).not.toContain('\x1b');
    expect(await windlass(['status', name])).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('out of luck'),
    });

    const malformed = await deploy('apiVersion: v1\nmetadata: {name: a}\n');
    expect(malformed.exitCode).toBe(2);
    expect(malformed.stderr).toMatch(/<stdin>:1: .*kind/);
  },
);
