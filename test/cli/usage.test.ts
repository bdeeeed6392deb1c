import { execa } from 'execa';
import { expect, test } from 'vitest';
import { findTool } from '../../embedded/tools/find.js';
import { configMap, deployment, secret } from '../support/objects.js';
import { chartFiles, projectText } from '../support/render.js';
import { scratchFolder } from '../support/sandbox.js';
import { FROM_CONDA, has, required } from '../support/tools.js';
import { CLI, cliEnvironment, windlass } from '../support/windlass.js';

/** Nothing listens here, so exit code 2 shows that the mistake was caught before Temporal was asked. */
const env = { TEMPORAL_ADDRESS: '127.0.0.1:1' };
const cwd = scratchFolder({ 'app.json': JSON.stringify(configMap('app')), '.git/HEAD': '' });
const app = '-f app.json --name app';

test.each([
  ['deplyo', /unknown command 'deplyo'\n.*deploy/],
  ['install', /`windlass deploy`/],
  ['upgrade --install app ./chart', /`windlass deploy`/],
  ['uninstall app', /`windlass destroy`/],
  ['template app', /`windlass render`/],
  ['version', /`windlass --version`/],
  ['diff --name app --to 2', /--to: needs --from/],
  ['diff --name app --from 1 --set a=b', /--set: is for a plan/],
  ['releases -A -n shop', /cannot be used with/],
  ['get value --name app', /unknown command 'value'\n.*values/],
  ['deploy', /windlass\.yaml: not found/],
  ['deploy -f app.json', /--name: without a project file/],
  ['deploy -f gone.yaml --name app', /gone\.yaml/],
  [`deploy prod ${app}`, /ENV: only a project file has environments/],
  [
    `deploy ${app} --timeout 5 --failure-grace soon`,
    /--timeout: expected a duration.*\n.*--failure-grace: expected/,
  ],
  [
    `deploy ${app} -n Shop --image-digest api=latest`,
    /--namespace: expected lower-case.*\n.*--image-digest: expected sha256/,
  ],
  [`deploy ${app} --git-ref main`, /--git-ref: needs --git/],
  ['deploy -f - --name app --values -', /--values -: standard input is taken/],
  ['rollback --name app --to 0', /Expected a whole number/],
  ['drift --name app --require-approval', /--require-approval: needs --fix/],
  ['scan --check drift', /--check: .*"Drift"/],
  ['destroy --name app', /no terminal to ask on\n.*--yes/],
  ['approve run --key gone', /--key: .*no such file/],
])('"windlass %s" exits 2 and names the mistake', async (line, message) => {
  const { exitCode, stdout, stderr } = await windlass(line.split(' '), { env, cwd });
  expect(stderr).toMatch(message);
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: '' });
});

test('a message that is too long for the record is refused', async () => {
  const { exitCode, stderr } = await windlass(`deploy ${app} -m ${'x'.repeat(251)}`.split(' '), { env, cwd });
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/--message: .*250/)]);
});

test('with --json, a mistake is one object too', async () => {
  const { exitCode, stdout } = await windlass(`deploy ${app} --timeout 5 --json`.split(' '), { env, cwd });
  expect(exitCode).toBe(2);
  expect(JSON.parse(stdout).error).toMatchObject({
    type: 'InvalidInput',
    problems: [{ place: '--timeout' }],
  });
});

test('a plan whose source cannot be rendered still gives Markdown', async () => {
  const { exitCode, stdout } = await windlass('plan -f - --name app --markdown'.split(' '), {
    cwd,
    input: 'kind: ```',
  });
  expect(exitCode).toBe(2);
  expect(stdout).toMatch(/^### Windlass plan for `app`: error\n[^]*^(`{3,})text\n<stdin>:1[^]*\n\1$/m);
});

test('render needs no Temporal, reads standard input, and shows Secret values only on request', async () => {
  const input = JSON.stringify(secret('db', { password: 'hunter2' }));
  const render = (...more: string[]) =>
    windlass(['render', '-f', '-', '--name', 'app', ...more], { env, cwd, input });
  const [masked, shown] = await Promise.all([render(), render('--show-secrets')]);
  expect(masked.stdout).toMatch(/kind: Secret[^]*password:/);
  expect(masked.stdout).not.toContain(btoa('hunter2'));
  expect(shown.stdout).toContain(`password: ${btoa('hunter2')}`);
});

test.each([`render ${app}`, '--help'])('`%s` onto a full disk fails, and says why', async (line) => {
  const script = `"$0" "$1" ${line} >/dev/full`;
  const options = { cwd, env: cliEnvironment({ env }), reject: false };
  expect(await execa('bash', ['-c', script, process.execPath, CLI], options)).toMatchObject({
    exitCode: 1,
    stderr: 'error  standard output cannot be written: ENOSPC: no space left on device, write',
  });
});

test('values come from standard input, in their place among the files', async () => {
  const files = { ...chartFiles('web'), 'first.yaml': '{a: first, b: first}', 'last.yaml': 'c: last' };
  const line = 'render -f web --name app --values first.yaml --values - --values last.yaml --json';
  const { stdout } = await windlass(line.split(' '), {
    cwd: scratchFolder(files),
    input: '{b: piped, c: piped}',
  });
  const [{ data }] = JSON.parse(stdout).clusters[0].objects;
  expect(JSON.parse(data.values)).toEqual({ a: 'first', b: 'piped', c: 'last' });
});

test('the git and image flags reach the render', async () => {
  required('git');
  const images = { api: 'localhost/api', web: 'localhost/web' };
  const project = {
    version: 1,
    name: 'shop',
    images,
    sources: [{ manifests: ['k8s'] }],
    environments: { prod: {} },
  };
  const remote = scratchFolder({
    'deploy/windlass.yaml': JSON.stringify(project),
    'deploy/k8s/api.json': JSON.stringify(deployment('api', { image: images.api })),
    'deploy/k8s/web.json': JSON.stringify(deployment('web', { image: images.web })),
  });
  const git =
    'git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false -c tag.gpgsign=false';
  await execa('sh', ['-c', `git init -q && git add -A && ${git} commit -qm first && ${git} tag v1`], {
    cwd: remote,
  });

  const digest = `sha256:${'a'.repeat(64)}`;
  const source = ['--git', `file://${remote}`, '--git-ref', 'v1', '--git-path', 'deploy'];
  const { stdout, stderr } = await windlass(
    ['render', 'prod', ...source, '--image-tag', '7', '--image-digest', `web=${digest}`],
    { env, cwd },
  );
  expect(stdout, stderr).toContain('localhost/api:7');
  expect(stdout).toContain(`@${digest}`);
});

test('bash completes commands and their flags', async () => {
  const { stdout: script } = await windlass(['completion', 'bash']);
  const lines = ['rollb', 'deploy prod --rollb', 'completion z', 'deploy -f ""'].map(
    (line) =>
      `COMP_WORDS=(windlass ${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _windlass; echo "[\${COMPREPLY[*]}]"`,
  );
  const { stdout } = await execa('bash', ['-c', [script, ...lines].join('\n')]);
  expect(stdout.split('\n')).toEqual(['[rollback]', '[--rollback-on-failure]', '[zsh]', '[]']);
});

const inProject = {
  cwd: scratchFolder({
    'windlass.yaml': projectText({
      sources: [{ manifests: ['k8s'] }],
      environments: { prod: {}, staging: {}, '$(echo p)': {} },
    }),
  }),
  env: { NODE: process.execPath, CLI },
};

test('bash completes plainly named environments, where a command takes one', async () => {
  const { stdout: script } = await windlass(['completion', 'bash']);
  const lines = ['deploy ""', 'get values s', 'status p', 'deploy -f p', 'approve p'].map(
    (line) =>
      `COMP_WORDS=(windlass ${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _windlass; echo "[\${COMPREPLY[*]}]"`,
  );
  const { stdout } = await execa(
    'bash',
    ['-c', ['windlass() { "$NODE" "$CLI" "$@"; }', script, ...lines].join('\n')],
    inProject,
  );
  expect(stdout.split('\n')).toEqual(['[prod staging]', '[staging]', '[prod]', '[]', '[]']);
});

const hasFish = await has('fish', FROM_CONDA);

test.skipIf(!hasFish)(
  'fish completes by position, so an environment is not taken for a command',
  async () => {
    const { stdout: script } = await windlass(['completion', 'fish']);
    const lines = ['rollb', 'dev --watc', 'deploy dev --watc', 'tenant list --ope', 'deploy -f ap'].map(
      (line) => `echo (complete -C 'windlass ${line}' | cut -f 1)`,
    );
    const { stdout } = await execa(
      await findTool('fish'),
      ['--no-config', '-c', [script, ...lines].join('\n')],
      { cwd },
    );
    expect(stdout.split('\n')).toEqual(['rollback', '--watch', '', '', 'app.json']);
  },
);

test.skipIf(!hasFish)('fish completes environments', async () => {
  const { stdout: script } = await windlass(['completion', 'fish']);
  const lines = ['function windlass; $NODE $CLI $argv; end', script, "complete -C 'windlass get values '"];
  const { stdout } = await execa(await findTool('fish'), ['--no-config', '-c', lines.join('\n')], inProject);
  expect(stdout.split('\n')).toEqual(['prod', 'staging']);
});
