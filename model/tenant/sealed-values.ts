// A spec's values as ciphertext. Under one key, equal values seal to equal text, so a workflow compares them like any others.
import * as z from 'zod';
import { caller, hashOfRequest } from '../access/attestation.js';
import { sshPublicKey } from '../access/ssh-key.js';
import { canonical } from '../data/canonical.js';
import type { Fields } from '../kubernetes/object.js';
import { recipient } from '../release/reads.js';
import { values } from '../render/values.js';
import { artifactRef } from '../run/artifact.js';
import { tenantInput } from './messages.js';

/** The one key of a `spec.values` that is sealed. */
export const SEALED_VALUES = 'windlass.dev/sealed';

export function sealedIn(given: unknown): string | undefined {
  const sealed = (given as Fields | null | undefined)?.[SEALED_VALUES];
  return typeof sealed === 'string' ? sealed : undefined;
}

/** The owner of values that came through no server. Any caller may change them, and read those that are no secret. */
export const DIRECT = 'direct';

/** Whether the values are sealed for a server, which alone can read or change them. */
export function belongToServer(given: unknown): boolean {
  return sealedIn(given)?.startsWith(`${DIRECT}.`) === false;
}

const tenant = tenantInput.pick({ namespace: true, name: true });

/** What a caller sends to have it sealed. No other upload has this form, so no other can be read by way of a tenant. */
export const valuesUpload = z.strictObject({ tenant, values, patch: values.optional() });
export type ValuesUpload = z.infer<typeof valuesUpload>;

export const SEAL_VALUES = 'sealTenantValues';
export const OPEN_VALUES = 'openTenantValues';

/** Values belong to the key that had them sealed, so a worker need not have been told of any server. */
const owner = z.strictObject({ key: sshPublicKey, signature: z.string().max(200) });
export type ValuesOwner = z.infer<typeof owner>;

const signed = { owner: owner.optional(), caller: caller.optional() };

/** The input of the `sealTenantValues` workflow. A direct caller's upload is a JWE to the workers' key, so it needs no store. */
export const sealRequest = z.strictObject({ upload: z.union([artifactRef, z.string()]), ...signed });
export type SealRequest = z.infer<typeof sealRequest>;

/** The input of the `openTenantValues` workflow. */
export const openRequest = z.strictObject({ tenant, sealed: z.string(), sealTo: recipient, ...signed });
export type OpenRequest = z.infer<typeof openRequest>;

/** What an owner signs. Whoever sends a request again gets the same ciphertext, or an answer that they cannot open. */
export function ownerText(type: string, request: object): string {
  return canonical(['windlass-values-v1', type, hashOfRequest({ ...request, owner: undefined })]);
}
