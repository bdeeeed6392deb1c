// Turns the source of a request into one that holds nothing secret, and nothing of another team's.
import { timingSafeEqual } from 'node:crypto';
import { requestOf } from '../../client/start.js';
import { uploadBytes } from '../../client/store.js';
import type { Me } from '../../model/api/resources.js';
import type { DeployBody } from '../../model/api/runs.js';
import { invalidInput, WindlassError } from '../../model/failure.js';
import { withoutSecretLogin } from '../../model/render/git-remote.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { type DeployInput, deployRequest } from '../../model/run/request.js';
import { readDocuments } from '../../source/documents/read.js';
import { emptyPack, encodePack, inlinePack, type Pack } from '../../source/pack/format.js';
import type { ServerServices } from '../services.js';
import type { RunReader } from './reader.js';

const MARK_LENGTH = 32;

type SealedSource = Pick<DeployInput, 'source' | 'sealedValues'>;

/** An upload's id, as its uploader gets it: with a mark that holds for nobody else. */
export function markedFor({ keys }: ServerServices, { name }: Me, { id, bytes }: ArtifactRef): ArtifactRef {
  return {
    id: `${id}-${keys.mac(JSON.stringify(['upload', name, id, bytes])).slice(0, MARK_LENGTH)}`,
    bytes,
  };
}

function ownUpload(services: ServerServices, identity: Me, given: ArtifactRef): ArtifactRef {
  const ref = { id: given.id.slice(0, -MARK_LENGTH - 1), bytes: given.bytes };
  const { id } = markedFor(services, identity, ref);
  if (id.length === given.id.length && timingSafeEqual(Buffer.from(id), Buffer.from(given.id))) return ref;
  const fix = 'upload it again; replicas of the server must share their keyFile';
  throw new WindlassError(
    'PolicyDenied',
    `the upload is not one that ${identity.name} has made\n  fix: ${fix}`,
  );
}

export async function sealedSource(
  services: ServerServices,
  runs: RunReader,
  identity: Me,
  { source, values, sealedValues, environment }: DeployBody,
): Promise<SealedSource> {
  const seal = (pack: Partial<Pack>): Promise<ArtifactRef> =>
    uploadBytes(services.backend, encodePack({ ...emptyPack(), ...pack }));
  const url = source.git && withoutSecretLogin(source.git.url);
  const gitUrl = url === source.git?.url ? undefined : source.git?.url;
  if (sealedValues && (values ?? gitUrl))
    throw invalidInput({
      place: 'sealedValues',
      cause: 'cannot go with "values", or with a login in the URL',
    });
  const given = sealedValues && ownUpload(services, identity, sealedValues);
  const upload = source.upload && ownUpload(services, identity, source.upload);

  if (source.manifests !== undefined)
    return {
      source: { upload: await seal({ ...checkedInline(source.manifests), values: values ?? {} }) },
      sealedValues: given,
    };
  if (source.run !== undefined) {
    const earlier = await earlierRequest(services, runs, identity, source.run);
    if (given || (!values && earlier.environment === environment))
      return { source: earlier.source, sealedValues: given ?? earlier.sealedValues };
    // What was set on the command line for one environment is not meant for another.
    return {
      source: earlier.source,
      sealedValues: await seal({ values: values ?? {}, replacesValues: true }),
    };
  }
  return {
    source: source.git && url ? { git: { ...source.git, url } } : { upload },
    sealedValues: given ?? ((values ?? gitUrl) ? await seal({ values: values ?? {}, gitUrl }) : undefined),
  };
}

/** Text that is no YAML is refused now, and not by a run. */
function checkedInline(manifests: string | object[]): Pack {
  const pack = inlinePack(manifests);
  const problems =
    typeof manifests === 'string'
      ? [...pack.files].flatMap(([name, bytes]) => readDocuments(bytes, name).problems)
      : [];
  if (problems.length > 0) throw invalidInput(...problems);
  return pack;
}

/** Its files may hold Secrets, which whoever deploys them can read. So to view the run is not enough. */
async function earlierRequest(
  { backend }: ServerServices,
  runs: RunReader,
  identity: Me,
  id: string,
): Promise<DeployInput> {
  const { status } = await runs.readFor(identity, 'deploy', id);
  const { data } = deployRequest.safeParse(await requestOf(backend, status));
  // The run has all of the files, and has shown whose only some of them are.
  const isPartial = Boolean(data?.releases ?? data?.targets) || status.outcome === 'blocked';
  if (isPartial && data?.caller?.name !== identity.name)
    throw new WindlassError(
      'PolicyDenied',
      `${id} was blocked or took only part of its source, so only its requester may use its files`,
    );
  if (status.planDigest && (data?.source.upload ?? data?.source.git)) return data as DeployInput;
  throw invalidInput({
    place: 'source.run',
    cause: `${id} has planned no files or git remote`,
    fix: 'name a deploy, or give "git"',
  });
}
