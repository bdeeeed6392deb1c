// Others have written these names down, in scripts, manifests and services. A failure here is a breaking change.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { EXIT_BY_OUTCOME } from '../../cli/exit.js';
import * as client from '../../client/index.js';
import { signedText } from '../../model/approval/rule.js';
import { isFailureType } from '../../model/failure.js';
import { DEFAULT_TASK_QUEUE, RUN_MESSAGES, SEARCH_ATTRIBUTES } from '../../model/run/messages.js';
import { ANNOTATIONS, FIELD_MANAGER, LABELS } from '../../model/kubernetes/names.js';
import { windlass } from '../support/windlass.js';

const all = (words: string) => expect.arrayContaining(words.split(' '));

const SOURCE =
  '--file --name --namespace --context --project --git --git-ref --git-path --target --set --values --image-tag --image-digest --resolve-digests';
const ROLLOUT =
  '--prune --allow-mass-prune --delete-protected --adopt --rollback-on-failure --require-approval --skip-preflight --timeout --failure-grace --id --detach --json';
const RELEASE = '--name --namespace --context --json';

const COMMANDS = {
  '': 'deploy plan render status approve reject cancel resume list history rollback destroy drift health tenant scan crds doctor worker dev sandbox init completion releases get diff',
  deploy: `${SOURCE} ${ROLLOUT}`,
  plan: `${SOURCE} ${ROLLOUT} --markdown`,
  render: `${SOURCE} --show-secrets`,
  status: RELEASE,
  releases: `${RELEASE} --all-namespaces`,
  diff: `${SOURCE} --from --to --json`,
  get: 'manifest values notes',
  'get manifest': `${RELEASE} --revision --show-secrets`,
  approve: '--digest --by --comment --key',
  reject: '--digest --by --comment --key',
  history: RELEASE,
  rollback: `${RELEASE} ${ROLLOUT} --to`,
  destroy: `${RELEASE} --yes --delete-protected`,
  drift: `${RELEASE} --fix`,
  health: '--file --json',
  tenant: 'apply get list delete restore',
  follow: 'start list sync pause resume stop',
  'follow start': `${RELEASE} --git --git-ref --git-path --every --repair`,
  scan: '--context',
  crds: '--mcp-registry',
  worker: '--config --watch',
  serve: '--config',
  login: '--json',
  sandbox: 'up down',
};

test('the commands and their flags', async () => {
  // The completion script lists every command with its flags.
  const { stdout } = await windlass(['completion', 'bash']);
  const levels = [...stdout.matchAll(/^ +(?:'(.+) ')?\*\) words='(.*)'/gm)];
  const found = Object.fromEntries(levels.map(([, path = '', words]) => [path, words!.split(' ')]));
  expect(found).toMatchObject(
    Object.fromEntries(Object.entries(COMMANDS).map(([path, words]) => [path, all(words)])),
  );
});

test('the exit code of each outcome', () => {
  expect(EXIT_BY_OUTCOME).toEqual({
    ...{ succeeded: 0, unchanged: 0, planned: 0, running: 0, 'awaiting-approval': 0 },
    ...{ failed: 1, 'rolled-back': 1, blocked: 3, rejected: 4, expired: 4, superseded: 4, cancelled: 4 },
  });
});

test('the package and what it exports', () => {
  const { name, bin, exports } = JSON.parse(
    readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
  );
  expect([name, ...Object.keys(bin)]).toEqual(['windlass-deploy', 'windlass']);
  expect(Object.keys(exports)).toEqual(['./client', './workloads', './schemas/*', './package.json']);
  expect(Object.keys(client).sort()).toEqual(['WindlassError', 'connect']);
  const types =
    'InvalidInput Conflict ToolMissing Unreachable NoWorker NotFound PolicyDenied Refused Unreadable NewerFormat Fenced';
  expect(types.split(' ').filter((type) => !isFailureType(type))).toEqual([]);
});

test('the names in Temporal', async () => {
  const workflows = Object.keys(await import('../../workflows/index.js'));
  expect(workflows).toEqual(
    all(
      'deploy rollback destroy inspectRelease listReleases getRevision diffRevisions tenantCluster mcpRegistry gitFollower consistencyScan',
    ),
  );
  expect(DEFAULT_TASK_QUEUE).toBe('windlass');
  expect(RUN_MESSAGES).toMatchObject({
    status: 'status',
    approve: 'approve',
    reject: 'reject',
    decide: 'decide',
  });
  expect(SEARCH_ATTRIBUTES).toMatchObject({
    WindlassRelease: 'Keyword',
    WindlassPhase: 'Keyword',
    WindlassPool: 'Keyword',
  });
  expect(signedText({ id: 'a', runId: 'b' }, 'c')).toBe('["windlass-approval-v1","a","b","c"]');
});

test('the names in a cluster', () => {
  expect(FIELD_MANAGER).toBe('windlass');
  const ours = [...Object.values(LABELS), ...Object.values(ANNOTATIONS)].map((name) =>
    name.replace('windlass.dev/', ''),
  );
  expect(ours).toEqual(all('cluster record release run hook wave keep replace wait'));
});
