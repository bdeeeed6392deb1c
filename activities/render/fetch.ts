import { posix } from 'node:path';
import { invalidInput, WindlassError } from '../../model/failure.js';
import { at, listAt } from '../../model/kubernetes/object.js';
import { chartOf, runsPrograms, typeOf } from '../../model/project/source.js';
import { type GitSource, withLogin } from '../../model/render/git-remote.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import type { DeployInput } from '../../model/run/request.js';
import type { Comparison } from '../../model/run/run-id.js';
import { readDocuments } from '../../source/documents/read.js';
import { decodePack, emptyPack, inlinePack, type Pack, withValuesOf } from '../../source/pack/format.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal, callingRun } from '../lifecycle.js';
import { inputHash } from '../plan/hashes.js';
import { packFromGit } from './git.js';
import { workerHost } from './host.js';
import { type Loaded, loadJobs } from './load.js';
import type { ToolHost } from './renderer.js';

/** The request's source and sealed values, wherever they come from. */
export async function fetchPack(deps: Dependencies, host: ToolHost, request: DeployInput): Promise<Pack> {
  const { source } = request;
  const sealed = await sealedPack(deps, request);
  let pack: Pack;
  if (source.upload) pack = decodePack(await deps.artifacts.openUpload(source.upload));
  else if (source.git) {
    const git = await withSealedLogin(deps, withLogin(source.git, sealed?.gitUrl), request.follower?.login);
    pack = await packFromGit(host, git, request.environment);
  } else {
    pack = inlinePack(source.manifests ?? '');
    if (!deps.payloadsEncrypted) refuseSecrets(pack);
  }
  return withValuesOf(sealed, pack);
}

/** Puts back the login that a follower keeps. */
export async function withSealedLogin(
  deps: Dependencies,
  git: GitSource,
  login?: ArtifactRef,
): Promise<GitSource> {
  return withLogin(git, login && (await deps.artifacts.get<string>('login', login)));
}

async function sealedPack(deps: Dependencies, { sealedValues }: DeployInput): Promise<Pack | undefined> {
  return sealedValues && decodePack(await deps.artifacts.openUpload(sealedValues));
}

function refuseSecrets({ files }: Pack): void {
  const cause = "holds a Secret, which anyone who can read the workflow's history can read";
  const fix =
    'send it with the Windlass client or from git, or turn on payload encryption; and change the value';
  const problems = [...files].flatMap(([name, bytes]) =>
    readDocuments(bytes, name).documents.flatMap(({ value, line }) =>
      holdsSecret(value) ? { place: `${name}:${line}`, cause, fix } : [],
    ),
  );
  if (problems.length > 0) throw invalidInput(...problems);
}

function holdsSecret(value: unknown): boolean {
  if (at(value, 'apiVersion') === 'v1' && /^Secret(List)?$/.test(String(at(value, 'kind')))) return true;
  return [...listAt(value), ...listAt(value, 'items')].some(holdsSecret);
}

/** The files by their place in their source, which is the same in every checkout. */
function portableFiles({ files, project, sources }: Pack): Map<string, Uint8Array> {
  const roots = project
    ? [posix.dirname(project)]
    : sources.map(typeOf).map(({ barePath, spec }) => barePath?.pathOf(spec) ?? '.');
  const nameOf = (key: string): string => {
    const paths = roots.map((root) => posix.relative(`/${root}`, `/${key}`));
    const within = paths.findIndex((path) => !path.startsWith('..'));
    return `${within} ${paths[within] ?? paths.toSorted((a, b) => a.length - b.length)[0]}`;
  };
  return new Map([...files].map(([key, bytes]) => [key === project ? 'project' : nameOf(key), bytes]));
}

/**
 * Stands for what the caller sealed: values, and with `loaded` the files. It reaches history, so it is keyed: a plain hash
 * would let a reader try passwords against it.
 */
export function fingerprintOf({ artifacts }: Dependencies, pack: Pack, loaded?: Loaded[]): string {
  const readsTag = ({ job }: Loaded): boolean => runsPrograms(job) || Object.keys(job.images.own).length > 0;
  const tag = loaded?.find(readsTag)?.job.images.tag;
  const remote = pack.sources.filter((source) => chartOf(source)?.version);
  const settings = [pack.values, pack.set, tag, ...pack.setJson, ...pack.setText, ...remote];
  const hash = inputHash(loaded ? portableFiles(pack) : new Map(), settings);
  return artifacts.fingerprint(`request ${hash}`);
}

/** Whether two deploys were given the same files and values. Undefined if those of the earlier one are gone. */
export async function compareInput(
  deps: Dependencies,
  { request, earlier, fingerprint }: Comparison,
): Promise<boolean | undefined> {
  const host = workerHost(deps, { runId: callingRun().runId, origin: 'request', signal: abortSignal() });
  async function read(given: DeployInput): Promise<string> {
    if (given.source.git) return fingerprintOf(deps, (await sealedPack(deps, given)) ?? emptyPack());
    const pack = await fetchPack(deps, host, given);
    return fingerprintOf(deps, pack, given.promote ? [] : loadJobs(pack, given));
  }
  const ours = await read(request);
  try {
    return ours === (fingerprint ?? (await read(earlier)));
  } catch (error) {
    if (!(error instanceof WindlassError) || error.retryable) throw error;
    return error.type === 'Unreadable' ? undefined : false;
  }
}
