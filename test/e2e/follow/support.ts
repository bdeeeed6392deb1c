import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { FollowerOptions } from '../../../client/index.js';
import { eventually } from '../../support/eventually.js';
import { commitAll } from '../../support/git.js';
import { configMap } from '../../support/objects.js';
import { newRelease } from '../../support/release.js';
import { scratchFolder, uniqueName } from '../../support/sandbox.js';
import { clientFor, linkFor, windlass } from '../../support/windlass.js';
import { startTestWorker } from '../../support/worker.js';
import { yaml } from '../stack/support.js';
import { type Hosted, serveGitHub, serveGitLab, serveRepositories, serveSlack } from './hosting.js';

export const SECRETS = {
  github: 'github-token-8c1f0a7be2',
  gitlab: 'gitlab-token-5d93e4c6a1',
  slack: '/services/T0/B0/slack-path-71be',
};

/** A worker with all that it reports to. Histories are short, so that every test crosses continue-as-new. */
export async function startWorld(resources: object) {
  const hosted = new Map<string, Hosted>();
  const [git, github, gitlab, slack] = await Promise.all([
    serveRepositories(hosted),
    serveGitHub(SECRETS.github),
    serveGitLab(SECRETS.gitlab),
    serveSlack(SECRETS.slack),
  ]);
  const files = scratchFolder({ ...SECRETS, slack: `${slack.url}${SECRETS.slack}\n` });
  const hosting = (provider: string, apiUrl: string) => ({
    ...{ provider, apiUrl, tokenFile: join(files, provider) },
    remotes: [`${git.url}/${provider}/*`],
  });
  const followers = {
    commitStatus: [hosting('github', github.url), hosting('gitlab', `${gitlab.url}/api/v4`)],
    slack: { urlFile: join(files, 'slack') },
    ...{ resources, uiUrl: 'https://temporal.example', shortestInterval: '100ms' },
    ...{ historyEvents: 80, retry: { initial: '500ms', maximum: '1s' } },
  };
  const gitRemotes = [`${git.url}/*`, `${git.url.replace('//', '//*@')}/*`];
  const worker = await startTestWorker({ config: { followers, render: { gitRemotes } }, args: ['--watch'] });
  const [client, { temporal }] = await Promise.all([clientFor(worker), linkFor(worker)]);

  /** A project in a repository and a namespace of its own, whose first commit has the ConfigMap `app` at version 1. */
  function newRepository(project: object = {}, { group = 'plain', namespace = uniqueName('follow') } = {}) {
    const path = `${group}/${uniqueName('repo')}`;
    const settings = {
      version: 1,
      name: 'app',
      failureGrace: '1s',
      settle: '0s',
      environments: { staging: { namespace } },
    };
    const sources = 'releases' in project ? {} : { sources: [{ manifests: ['app.yaml'] }] };
    const folder = scratchFolder({
      'windlass.yaml': JSON.stringify({ ...settings, ...sources, ...project }),
    });
    const remote: Hosted = { folder, polls: 0, fetches: 0 };
    hosted.set(path, remote);
    const commit = (changed: Record<string, string>) => {
      for (const [name, text] of Object.entries(changed)) writeFileSync(join(folder, name), text);
      return commitAll(folder);
    };
    const push = (version: number, ...more: object[]) =>
      commit({ 'app.yaml': yaml(configMap('app', { version: String(version) }), ...more) });
    const release = newRelease({ worker, namespace });
    const url = `${git.url}/${path}.git`;
    let id = '';
    const reaches = (wanted: object, which = id) =>
      eventually(async () => {
        const follower = await client.followers.get(which);
        expect(follower).toMatchObject(wanted);
        return follower;
      }, 60_000);
    return {
      ...{ path, url, folder, remote, namespace, release, commit, push, reaches, first: push(1) },
      cli: (...args: string[]) => windlass(args, { worker, cwd: folder }),
      version: async (name = 'app') => (await release.get('ConfigMap', name))?.data.version,
      /** By default it looks only when it is told to. */
      async start({ git: source, ...options }: Partial<FollowerOptions> = {}) {
        ({ id } = await client.followers.start({
          git: source ?? { url },
          environment: 'staging',
          every: '1h',
          ...options,
        }));
        return client.followers.settled(id);
      },
      /** As a push webhook would have it look. */
      async look(which = id) {
        await client.followers.sync(which, { ifMoved: true });
        return client.followers.settled(which);
      },
    };
  }

  /** All payloads of all runs of a workflow, as text. */
  async function historyOf(id: string): Promise<string> {
    const found: string[] = [];
    for (let runId: string | undefined, more = true; more; more = Boolean(runId)) {
      const { events } = await temporal.workflow.getHandle(id, runId).fetchHistory();
      const decode = (_: string, value: any) =>
        typeof value === 'string'
          ? `${value} ${Buffer.from(value, 'base64')}`
          : value?.type === 'Buffer'
            ? String(Buffer.from(value.data))
            : value;
      found.push(JSON.stringify(events, decode));
      runId = events?.[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId || undefined;
    }
    return found.join('\n');
  }

  async function close() {
    await worker.kill();
    for (const server of [git, github, gitlab, slack]) server.close();
  }
  return { worker, client, temporal, github, gitlab, slack, newRepository, historyOf, close };
}

export const conditionOf = ({ conditions }: any, type: string) =>
  conditions.find((each: any) => each.type === type);
