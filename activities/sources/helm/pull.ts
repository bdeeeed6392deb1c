import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { invalidInput, WindlassError } from '../../../model/failure.js';
import { LIMITS, SOURCE_TOO_LARGE } from '../../../model/limits.js';
import { checkChartUrl } from '../../../model/render/chart-url.js';
import { withoutLogin } from '../../../model/render/git-remote.js';
import type { Job } from '../../../model/render/job.js';
import type { RenderContext, ToolHost, ToolResult } from '../../render/renderer.js';
import { withScratch } from '../../render/scratch.js';
import { networkEnv, runTool } from '../../render/tool.js';
import { fetchError } from '../../render/tool-error.js';
import { isPinnedVersion } from './definition.js';

const CREDENTIALS = [
  'HOME',
  'XDG_CONFIG_HOME',
  'DOCKER_CONFIG',
  'HELM_CONFIG_HOME',
  'HELM_REGISTRY_CONFIG',
  'HELM_REPOSITORY_CONFIG',
];
const LOOPBACK = /^oci:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?\//;

export interface RemoteChart {
  chart: string;
  repo?: string;
  version: string;
}

type Helm = (...args: string[]) => Promise<ToolResult>;

const withoutSlash = (url: string): string => url.replace(/\/+$/, '');

function chartAddress({ chart, repo }: Omit<RemoteChart, 'version'>): string {
  return repo ? `${withoutSlash(repo)}/${chart}` : chart;
}

/** One render may go through its sources twice, and must see the same charts both times. */
const pulled = new WeakMap<Job, Map<string, Promise<Uint8Array>>>();

/** The archive of a chart in a repository or a registry. */
export async function pullChart(context: RenderContext, remote: RemoteChart): Promise<Uint8Array> {
  const { chart, repo } = remote;
  const isIndexed = repo && !repo.startsWith('oci://');
  checkChartUrl(chartAddress({ repo, chart: isIndexed ? 'index.yaml' : chart }), context.settings.chartUrls);
  const key = `${chartAddress(remote)} ${remote.version}`;
  const known = pulled.get(context.job) ?? new Map<string, Promise<Uint8Array>>();
  const archive =
    known.get(key) ??
    (isPinnedVersion(remote.version) ? pullAndKeep(context, remote, key) : download(context, remote));
  pulled.set(context.job, known.set(key, archive));
  return archive;
}

/**
 * A version can be published again, so a deploy fetches it each time, as Helm does, and takes the copy only in an
 * outage. A pool's tenants all get the copy: they are to run the same thing until the pool's version changes.
 */
async function pullAndKeep(context: RenderContext, remote: RemoteChart, key: string): Promise<Uint8Array> {
  const cached = join(
    context.home,
    'cache',
    'charts',
    `${createHash('sha256').update(key).digest('hex')}.tgz`,
  );
  const copy = await readFile(cached).catch(() => undefined);
  if (copy && context.job.placeholders) return copy;
  const archive = await download(context, remote).catch((error: unknown) => {
    if (!copy || !(error instanceof WindlassError) || error.type !== 'Unreachable') throw error;
    const message = 'cannot be fetched now, so the copy from an earlier run was rendered';
    context.warn(withoutLogin(key), message, 'nothing, unless this version has been published again since');
    return copy;
  });
  if (copy?.equals(archive)) return archive;
  const partial = `${cached}.${randomUUID()}`;
  await mkdir(dirname(cached), { recursive: true, mode: 0o700 });
  await writeFile(partial, archive, { flush: true });
  await rename(partial, cached);
  return archive;
}

function download(host: ToolHost, remote: RemoteChart): Promise<Uint8Array> {
  const address = chartAddress(remote);
  const place = `${withoutLogin(address)} ${remote.version}`;
  // Without a repository, Helm would take the name for a path on the worker.
  if (!/^(https?|oci):\/\//.test(address))
    throw invalidInput({ place, cause: 'expected an https:// or oci:// repository' });
  return withScratch(2 * LIMITS.packedBytes, async (cwd) => {
    await mkdir(join(cwd, 'pulled'));
    const env = { ...networkEnv(...CREDENTIALS), HELM_CACHE_HOME: cwd, HELM_PLUGINS: join(cwd, 'none') };
    const helm: Helm = (...args) => runTool(host, 'helm', args, { cwd, env, fetches: true });
    const pull = ['pull', `--version=${remote.version}`, '--destination=pulled'];
    const { ok, stderr } = await (address.startsWith('oci://')
      ? fromRegistry(helm, pull, address)
      : fromRepository(helm, pull, remote));
    const [name] = await readdir(join(cwd, 'pulled'));
    if (!ok || !name) throw fetchError(place, stderr.replace(/^Error: /m, ''));
    const file = join(cwd, 'pulled', name);
    if ((await stat(file)).size > LIMITS.packedBytes) throw invalidInput({ place, ...SOURCE_TOO_LARGE });
    return readFile(file);
  });
}

async function fromRegistry(helm: Helm, pull: string[], address: string): Promise<ToolResult> {
  const secure = await helm(...pull, '--', address);
  const isPlain = !secure.ok && LOOPBACK.test(address) && secure.stderr.includes('HTTP response to HTTPS');
  return isPlain ? helm(...pull, '--plain-http', '--', address) : secure;
}

/** Helm uses the credentials and certificates of `helm repo add` only for a repository that is called by its name. */
async function fromRepository(
  helm: Helm,
  pull: string[],
  { chart, repo = '' }: RemoteChart,
): Promise<ToolResult> {
  const listing = await helm('repo', 'list', '--output=json');
  const added = listing.ok ? (JSON.parse(listing.stdout.toString()) as { name: string; url: string }[]) : [];
  const name = added.find(({ url }) => withoutSlash(url) === withoutSlash(repo))?.name;
  // Given a URL, Helm opens the index of every repository that was added, and our cache holds none of them.
  if (name === undefined)
    return helm(...pull, '--repository-config=none.yaml', `--repo=${repo}`, '--', chart);
  const update = await helm('repo', 'update', '--', name);
  // Why an update failed is on standard output, and Helm 3 even exits with 0.
  const failure = /Unable to get an update[^]*?:\n\s*(.*)/.exec(update.stdout.toString())?.[1];
  if (failure || !update.ok) return { ...update, ok: false, stderr: failure ?? update.stderr };
  return helm(...pull, '--', `${name}/${chart}`);
}
