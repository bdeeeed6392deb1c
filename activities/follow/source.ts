// What a follower asks of its remote.
import { Context } from '@temporalio/activity';
import { shortened, type StatusCause } from '../../model/controller/status.js';
import { invalidInput, WindlassError } from '../../model/failure.js';
import type { FollowerHome, LocateRequest } from '../../model/follow/messages.js';
import { deployOf } from '../../model/follow/requests.js';
import type { GitSource } from '../../model/render/git-remote.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import type { DeployInput } from '../../model/run/request.js';
import { decodePack } from '../../source/pack/format.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal, callingRun } from '../lifecycle.js';
import { loadRequest } from '../promote/load.js';
import { contextNamespace } from '../render/context-namespace.js';
import { fetchPack, fingerprintOf, withSealedLogin } from '../render/fetch.js';
import { headOf } from '../render/git.js';
import { workerHost } from '../render/host.js';
import type { Loaded } from '../render/load.js';
import type { ToolHost } from '../render/renderer.js';

/** A local activity holds up its workflow's messages. */
const LONGEST_LOCAL_POLL_MS = 5000;

const hostOf = (deps: Dependencies, signal = abortSignal()): ToolHost =>
  workerHost(deps, { runId: callingRun().runId, origin: 'request', signal });

export type Poll = { head: string } | { noSource: StatusCause } | { slow: true };

/** Asks which commit the ref points to, and fetches nothing. The next poll is the retry, so this gives its failures. */
export async function pollRemote(
  deps: Dependencies,
  { git, login }: { git: GitSource; login?: ArtifactRef },
): Promise<Poll> {
  const deadline = Context.current().info.isLocal ? AbortSignal.timeout(LONGEST_LOCAL_POLL_MS) : undefined;
  try {
    const head = await headOf(hostOf(deps, deadline), await withSealedLogin(deps, git, login));
    return head ? { head } : { noSource: { reason: 'RefNotFound', message: `${git.url} ${lacks(git)}` } };
  } catch (error) {
    if (deadline?.aborted) return { slow: true };
    if (!(error instanceof WindlassError)) throw error;
    const reason = error.type === 'InvalidInput' ? 'RemoteRefused' : error.type;
    return { noSource: { reason, message: shortened(error.message) } };
  }
}

const lacks = ({ ref }: GitSource): string =>
  ref ? `has no branch or tag "${ref}"` : 'has no default branch';

/** Whether these deploys would render from the same files, values and image tag. */
export async function haveSameSource(deps: Dependencies, requests: DeployInput[]): Promise<boolean> {
  const fingerprints = requests.map(async (request) => {
    const pack = await fetchPack(deps, hostOf(deps), request);
    return fingerprintOf(deps, pack, await loadRequest(deps, pack, request));
  });
  try {
    return new Set(await Promise.all(fingerprints)).size === 1;
  } catch (error) {
    // The deploy will say what is wrong.
    if (error instanceof WindlassError) return false;
    throw error;
  }
}

export async function findFollowerHome(deps: Dependencies, input: LocateRequest): Promise<FollowerHome> {
  const { spec, sealedValues } = input;
  const url = sealedValues && decodePack(await deps.artifacts.openUpload(sealedValues)).gitUrl;
  const login = url ? await deps.artifacts.put('login', url, { inline: true }) : undefined;
  const head = await headOf(hostOf(deps), await withSealedLogin(deps, spec.git, login));
  if (!head)
    throw invalidInput({ place: spec.git.url, cause: lacks(spec.git), fix: 'name one with --git-ref' });

  const request = { ...deployOf(spec, head), sealedValues };
  const loaded = await loadRequest(deps, await fetchPack(deps, hostOf(deps), request), request);
  const [{ job }] = loaded as [Loaded];
  const home = job.stack?.release ?? job.release;
  const clusters = job.stages?.flatMap((stage) => stage.clusters) ?? [undefined];
  const [cluster = '', ...others] = clusters.map((name) => deps.clusters.route(name).cluster);
  const takesContext =
    input.contextNamespace && deps.isPaused && loaded.some((each) => !each.job.namespaceGiven);
  const namespace = takesContext ? await contextNamespace([cluster, ...others]) : undefined;
  // What was only implied is pinned: a project may gain environments, and a context may change.
  const pinned = { ...spec, environment: job.environment, namespace: namespace ?? spec.namespace };
  return { name: home.name, namespace: namespace ?? home.namespace, cluster, login, spec: pinned };
}
