import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { findTool } from '../../embedded/tools/find.js';
import { commitAll, serveGit } from '../support/git.js';
import { laptop } from '../support/laptop.js';
import { configMap } from '../support/objects.js';
import { projectText } from '../support/render.js';
import { freshNamespace, kube, scratchFolder, uniqueName } from '../support/sandbox.js';
import { windlass } from '../support/windlass.js';

/** A laptop whose context has a namespace, and a release whose one object has its name. */
async function inNamespace() {
  const [name, namespace] = [uniqueName('context'), await freshNamespace()];
  const user = laptop({ 'own.json': [configMap(name)] });
  const config = ['--kubeconfig', user.env.KUBECONFIG, 'config'];
  await execa(await findTool('kubectl'), [...config, 'set-context', '--current', '--namespace', namespace]);
  const isIn = async (where: string) =>
    Boolean(await (await kube()).get(configMap(name, {}, { namespace: where })));
  return { ...user, name, namespace, isIn };
}

describe.concurrent("embedded, the context's namespace", { timeout: 300_000 }, () => {
  test('holds the release, unless a project or a shared worker has a say', async () => {
    const { env, run, json, name, namespace, isIn } = await inNamespace();
    expect((await run(`deploy -f own.json --name ${name}`)).exitCode).toBe(0);
    expect([await isIn(namespace), await isIn('default')]).toEqual([true, false]);
    expect((await json(`history --name ${name}`)).release).toEqual({ name, namespace });
    expect((await run(`render -f own.json --name ${name}`)).stdout).toContain(`namespace: ${namespace}`);

    const cwd = dirname(env.KUBECONFIG);
    const shared = await windlass(['render', '-f', 'own.json', '--name', name], {
      cwd,
      env: { KUBECONFIG: env.KUBECONFIG },
    });
    expect(shared.stdout).toContain('namespace: default');
    writeFileSync(
      join(cwd, 'windlass.yaml'),
      projectText({ namespace: 'named', sources: [{ manifests: ['own.json'] }] }),
    );
    expect((await run('render')).stdout).toContain('namespace: named');
  });

  test('is not taken for a release that lives in default, from files or from git', async () => {
    const { run, json, name, namespace, isIn } = await inNamespace();
    const folder = scratchFolder({ 'own.json': JSON.stringify(configMap(name)) });
    commitAll(folder);
    using remote = await serveGit(folder);
    expect((await json(`plan --git ${remote.url} --name ${name}`)).release).toEqual({ name, namespace });

    expect((await run(`deploy -f own.json --name ${name} -n default`)).exitCode).toBe(0);
    const commands = [
      'deploy -f own.json',
      `deploy --git ${remote.url}`,
      'history',
      'rollback',
      'drift',
      'destroy --yes',
      'list',
    ];
    for (const command of commands) {
      expect(await run(`${command} --name ${name}`), command).toMatchObject({
        exitCode: 2,
        stderr: expect.stringMatching(`${namespace}/${name}.*default/${name}`),
      });
    }
    expect(await isIn(namespace)).toBe(false);
    expect((await run(`destroy --yes --name ${name} -n default`)).exitCode).toBe(0);
  });
});

test.concurrent('history marks a revision from an edited working tree', async () => {
  const text = (name: string) => JSON.stringify(configMap(name));
  const project = projectText({ namespace: uniqueName('dirty'), sources: [{ manifests: ['k8s'] }] });
  const cwd = scratchFolder({ 'windlass.yaml': project, 'k8s/a.json': text('a') });
  const deployWith = async (file: string, name: string) => {
    writeFileSync(join(cwd, file), text(name));
    expect((await windlass(['deploy'], { cwd })).exitCode).toBe(0);
    commitAll(cwd);
  };
  commitAll(cwd);
  await deployWith('not-deployed.json', 'other');
  await deployWith('k8s/a.json', 'edited');
  await deployWith('k8s/new.json', 'untracked');
  const rows = (await windlass(['history'], { cwd })).stdout.split('\n').slice(1);
  expect(rows.map((row) => / deploy +succeeded +\w{7} dirty /.test(row))).toEqual([false, true, true]);
});
