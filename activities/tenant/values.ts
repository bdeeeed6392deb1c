// Sealed values live as long as their tenant, open for no other, and are read and changed only by their owner.
import { checkRequestHash, signerOf } from '../../model/access/attestation.js';
import { verifies } from '../../model/access/ssh-key.js';
import type { ResourceName } from '../../model/controller/kind.js';
import { canonical, sameValue, sha256Hex } from '../../model/data/canonical.js';
import { jsonIn } from '../../model/data/json.js';
import { invalidInput, WindlassError } from '../../model/failure.js';
import type { Fields } from '../../model/kubernetes/object.js';
import { mergeValues } from '../../model/render/values.js';
import { mergePatch } from '../../model/tenant/patch.js';
import {
  belongToServer,
  DIRECT,
  OPEN_VALUES,
  type OpenRequest,
  ownerText,
  SEAL_VALUES,
  SEALED_VALUES,
  sealedIn,
  type SealRequest,
  valuesUpload,
} from '../../model/tenant/sealed-values.js';
import { splitSecrets } from '../../model/tenant/secrets.js';
import { type SealedAnswer, sealFor } from '../../store/recipient.js';
import type { Dependencies } from '../dependencies.js';
import { callingRun } from '../lifecycle.js';
import { settingsOf } from './settings.js';

const IN_FULL = 'apply the spec with its values in full';

const purposeOf = ({ namespace, name }: ResourceName, owner?: string): string =>
  `values of ${namespace}/${name}${owner === undefined ? '' : ` for ${owner}`}`;

/** The text is OWNER.CIPHERTEXT. One without an owner is read only by the servers that the policy names. */
function unseal({ artifacts }: Dependencies, tenant: ResourceName, sealed: string) {
  const dot = sealed.indexOf('.');
  const owner = dot < 0 ? undefined : sealed.slice(0, dot);
  const text = artifacts.lasting.open(purposeOf(tenant, owner), sealed.slice(dot + 1));
  if (text !== undefined) return { owner, values: JSON.parse(text) as Fields };
  const cause = 'are sealed for another tenant, or under another key file';
  throw invalidInput({ place: 'spec.values', cause, fix: IN_FULL });
}

/** A spec's values as the templates get them. */
export function openValues(deps: Dependencies, tenant: ResourceName, given: Fields): Fields {
  const sealed = sealedIn(given);
  if (sealed === undefined) return given;
  // One more value could have a template print the others, or send them elsewhere.
  if (Object.keys(given).length > 1)
    throw invalidInput({ place: 'spec.values', cause: `have keys beside "${SEALED_VALUES}"`, fix: IN_FULL });
  return unseal(deps, tenant, sealed).values;
}

/** The id of the key that has signed the request. */
function ownerOf(type: string, request: SealRequest | OpenRequest): string | undefined {
  const { owner } = request;
  const holds = owner && verifies(owner.key, owner.signature, ownerText(type, request));
  return holds ? sha256Hex(owner.key).slice(0, 32) : undefined;
}

/** A policy that names servers has the last word, so that it can take in a new key, and shut out an old one. */
function mayRead(
  deps: Dependencies,
  type: string,
  request: SealRequest | OpenRequest,
  owner?: string,
): boolean {
  if (owner === DIRECT) return true;
  const { servers } = deps.clusters.policy(settingsOf(deps).cluster, 'request');
  if (!servers) return owner !== undefined && owner === ownerOf(type, request);
  const { caller } = request;
  if (caller) checkRequestHash(request, caller);
  return caller !== undefined && signerOf(servers, { id: callingRun().id, type }, caller) !== undefined;
}

function denied(verb: string): WindlassError {
  const fix = `${IN_FULL}, or put this server's key in the worker's policy.servers`;
  return new WindlassError(
    'PolicyDenied',
    `only the tenant's server may ${verb} its sealed values\n  fix: ${fix}`,
  );
}

function seal({ artifacts }: Dependencies, tenant: ResourceName, owner: string, values: Fields): Fields {
  if (Object.keys(values).length === 0) return {};
  return {
    [SEALED_VALUES]: `${owner}.${artifacts.lasting.seal(purposeOf(tenant, owner), canonical(values))}`,
  };
}

/** For values that the worker has read itself. They seal to the text that a direct caller's would. */
export function sealDirectly(deps: Dependencies, tenant: ResourceName, given: Fields): Fields {
  const { [SEALED_VALUES]: _, ...beside } = given;
  const sealed = sealedIn(given);
  if (sealed === undefined) return seal(deps, tenant, DIRECT, given);
  if (!belongToServer(given))
    return seal(deps, tenant, DIRECT, mergeValues(unseal(deps, tenant, sealed).values, beside));
  // A server's stay its own, provided that they open.
  openValues(deps, tenant, given);
  return given;
}

/** Whether two forms hold the same values: one may be in the clear, or under an earlier key. A server's are not to be guessed at. */
export function holdSameValues(
  deps: Dependencies,
  tenant: ResourceName,
  ...forms: [Fields, Fields]
): boolean {
  if (forms.some(belongToServer)) return false;
  try {
    return sameValue(openValues(deps, tenant, forms[0]), openValues(deps, tenant, forms[1]));
  } catch (error) {
    if (!(error instanceof WindlassError)) throw error;
    return false;
  }
}

export async function sealValues(deps: Dependencies, request: SealRequest): Promise<Fields> {
  const { upload } = request;
  const isDirect = typeof upload === 'string';
  // Equal values seal to equal text, so whoever could seal in another's name could try out guesses.
  const owner = isDirect ? DIRECT : ownerOf(SEAL_VALUES, request);
  if (!owner) throw new WindlassError('PolicyDenied', 'only a server may have a stored upload sealed');
  const content = await (isDirect ? deps.artifacts.openInline(upload) : deps.artifacts.openUpload(upload));
  const { data } = valuesUpload.safeParse(jsonIn(String(content)));
  if (!data) throw invalidInput({ place: 'upload', cause: "does not hold a tenant's values" });
  const { tenant, patch = {} } = data;
  const [values, changes] = [data.values, patch].map((given) => {
    const sealed = sealedIn(given);
    if (sealed === undefined) return given;
    const earlier = unseal(deps, tenant, sealed);
    const { [SEALED_VALUES]: _, ...beside } = given;
    return mayRead(deps, SEAL_VALUES, request, earlier.owner) && mergeValues(earlier.values, beside);
  });
  if (values && changes) return seal(deps, tenant, owner, mergePatch(values, changes));
  if (Object.keys(data.values).length > 1 || Object.keys(patch).length > 0) throw denied('change');
  return data.values;
}

export async function revealValues(deps: Dependencies, request: OpenRequest): Promise<SealedAnswer> {
  const { owner, values } = unseal(deps, request.tenant, request.sealed);
  if (!mayRead(deps, OPEN_VALUES, request, owner)) throw denied('read');
  if (owner !== DIRECT) return sealFor(request.sealTo, values);
  // Sent back in a spec, the two parts merge, and seal to the text that the tenant has.
  const { plain, secret } = splitSecrets(values);
  return sealFor(request.sealTo, { ...plain, ...seal(deps, request.tenant, owner, secret) });
}
