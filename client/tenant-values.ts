// Only a worker can seal a tenant's values or open them, and they travel to it and back past history.
import type { ResourceName } from '../model/controller/kind.js';
import { sameValue } from '../model/data/canonical.js';
import { invalidInput, parseInput } from '../model/failure.js';
import { type Fields, isFields } from '../model/kubernetes/object.js';
import { mergePatch } from '../model/tenant/patch.js';
import {
  belongToServer,
  OPEN_VALUES,
  SEAL_VALUES,
  SEALED_VALUES,
  sealedIn,
  type ValuesUpload,
} from '../model/tenant/sealed-values.js';
import { secretsBesideValues } from '../model/tenant/secrets.js';
import { tenantSpec } from '../model/tenant/spec.js';
import type { PublicKey } from '../store/public-key.js';
import { newRecipient, type SealedAnswer } from '../store/recipient.js';
import type { Backend } from './backend.js';
import { newId } from './ids.js';
import { execute } from './start.js';
import { uploadBytes } from './store.js';

/** Once they are sealed, the workflow cannot check them. */
const checked = (values: unknown): Fields => parseInput(tenantSpec.shape.values, values, 'spec.values');

function ask<Result>(backend: Backend, type: string, request: object): Promise<Result> {
  const { mediator } = backend;
  const id = newId(type);
  const input = mediator?.attest(type, id, { ...request, owner: mediator.ownValues(type, request) }).request;
  return execute(backend, type, input ?? request, id);
}

async function seal(
  backend: Backend,
  { namespace, name }: ResourceName,
  given: Omit<ValuesUpload, 'tenant'>,
): Promise<Fields> {
  const content: ValuesUpload = { tenant: { namespace, name }, ...given };
  const upload = backend.mediator
    ? await uploadBytes(backend, Buffer.from(JSON.stringify(content)))
    : await backend.uploads.inline(await execute<PublicKey>(backend, 'readPublicKey', {}), content);
  return ask(backend, SEAL_VALUES, { upload });
}

function refuseSecrets(given: Fields): void {
  const secrets = secretsBesideValues(given);
  if (secrets.length > 0) throw invalidInput(...secrets);
}

function ofServer(cause: string): Error {
  const fix = 'go through the server, or apply the spec with its values in full';
  return invalidInput({ place: 'spec.values', cause, fix });
}

async function withSealedValues(
  backend: Backend,
  tenant: ResourceName,
  spec: Fields,
  held?: Fields,
): Promise<Fields> {
  const values = checked(spec.values);
  const count = Object.keys(values).length;
  // To seal what the tenant has in the clear would hide nothing, and make a new generation of the same spec.
  if (count === 0 || (!backend.mediator && sameValue(values, held?.values))) return spec;
  if (backend.mediator || !belongToServer(values))
    return { ...spec, values: await seal(backend, tenant, { values }) };
  if (count > 1) throw ofServer(`have keys beside "${SEALED_VALUES}", which a server has sealed`);
  return spec;
}

/** The spec as it is sent, with its values sealed. `held` is the one that the tenant has. */
export async function sealedSpec(
  backend: Backend,
  tenant: ResourceName,
  spec: Fields,
  held?: Fields,
): Promise<Fields> {
  refuseSecrets(spec);
  return withSealedValues(backend, tenant, spec, held);
}

/** Values that are sealed stay so. */
export async function patchedSpec(
  backend: Backend,
  tenant: ResourceName,
  spec: Fields | undefined,
  patch: Fields,
): Promise<Fields> {
  refuseSecrets(patch);
  const merged = mergePatch(spec, patch);
  if (patch.values === undefined) return merged;
  if (!isFields(patch.values) || !sealedIn(spec?.values))
    return withSealedValues(backend, tenant, merged, spec);
  if (!backend.mediator && belongToServer(spec?.values))
    throw ofServer('are sealed by a server, and only that can patch them');
  checked(merged.values);
  const values = await seal(backend, tenant, { values: checked(spec?.values), patch: patch.values });
  return { ...merged, values };
}

export async function openSealedValues(
  backend: Backend,
  { namespace, name }: ResourceName,
  sealed: string,
): Promise<Fields> {
  const recipient = newRecipient();
  const request = { tenant: { namespace, name }, sealed, sealTo: recipient.key };
  return recipient.open(await ask<SealedAnswer>(backend, OPEN_VALUES, request));
}
