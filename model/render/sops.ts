import { fieldPath, type Problem } from '../failure.js';
import { ANNOTATIONS } from '../kubernetes/names.js';
import { at, isFields } from '../kubernetes/object.js';

const CIPHERTEXT = /ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]+,tag:[\w+/=]+,type:\w+\]/;
/** What a checkout holds in place of a file's content, until a tool has been run on it. */
const STAND_INS = [
  {
    pattern: CIPHERTEXT,
    what: 'SOPS ciphertext',
    why: 'from a place where Windlass does not decrypt',
    fix: `make its file a values file, a manifest or part of a secretGenerator, or annotate the object ${ANNOTATIONS.ciphertext}: "true" if its reader decrypts it`,
  },
  {
    pattern: /^\0GITCRYPT\0/,
    what: 'git-crypt ciphertext',
    why: 'from a checkout that is locked',
    fix: 'run "git-crypt unlock", and deploy from that checkout',
  },
  {
    pattern: /^version https:\/\/git-lfs\.github\.com\/spec\/v1\s+oid sha256:/,
    what: 'a Git LFS pointer',
    why: 'in place of the file that it points to',
    fix: 'run "git lfs pull", and deploy from that checkout',
  },
];
/** No shorter text can be one: git-crypt's header and nonce take this much. */
const SHORTEST = 22;

export function hasSopsMetadata(document: unknown): boolean {
  return CIPHERTEXT.test(String(at(document, 'sops', 'mac')));
}

/** Why a rendered document may not be applied. Looking at the output finds ciphertext by whatever way it came. */
export function ciphertextFlaw(document: unknown): Omit<Problem, 'place'> | undefined {
  if (isDecryptedInCluster(document)) return undefined;
  const found = standInAt(document);
  if (!found) return undefined;
  const name = [at(document, 'kind'), at(document, 'metadata', 'name')].join('/');
  return {
    cause: `${name} has ${found.what} in ${fieldPath(found.path, 'it')}, ${found.why}`,
    fix: found.fix,
  };
}

/** Operators that decrypt have kinds such as SopsSecret. */
export function isDecryptedInCluster(document: unknown): boolean {
  const marked = String(at(document, 'metadata', 'annotations', ANNOTATIONS.ciphertext)) === 'true';
  return marked || /^[A-Za-z]*Sops[A-Za-z]*$/.test(String(at(document, 'kind')));
}

type StandIn = (typeof STAND_INS)[number] & { path: PropertyKey[] };

function standInAt(value: unknown): StandIn | undefined {
  if (typeof value === 'string') {
    if (value.length < SHORTEST) return undefined;
    const found = STAND_INS.find(({ pattern }) => pattern.test(value));
    if (found) return { ...found, path: [] };
    return /[^\w+/=\r\n]/.test(value)
      ? undefined
      : standInAt(Buffer.from(value, 'base64').toString('latin1'));
  }
  if (!isFields(value) && !Array.isArray(value)) return undefined;
  for (const [key, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const found = standInAt(inner);
    if (found) return { ...found, path: [key, ...found.path] };
  }
  return undefined;
}
