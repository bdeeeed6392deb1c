import * as z from 'zod';
import { jsonIn } from '../../model/data/json.js';
import { checkFormat, invalidInput, parseInput, WindlassError } from '../../model/failure.js';
import { LIMITS, SOURCE_TOO_LARGE } from '../../model/limits.js';
import { at } from '../../model/kubernetes/object.js';
import { projectSource } from '../../model/project/source.js';
import { inputFile, skipped } from '../../model/render/inputs.js';
import { assignment, mergeValues, values } from '../../model/render/values.js';
import { type Files, isKey } from './tree.js';

const PACK_FORMAT = 1;

const key = z.string().refine(isKey, 'expected a path inside the source');

const contents = z.object({
  /** The key of windlass.yaml. Without one, `sources` says what the files are. */
  project: key.optional(),
  sources: z.array(projectSource).default([]),
  shownFrom: z.string().default(''),
  /** The caller's `--values`, merged, and its `--set`. */
  values: values.default({}),
  set: z.array(z.string()).default([]),
  /** `--set-json`, which `--set` overrides, and `--set-string` and `--set-file`, which override both. */
  setJson: z.array(assignment).default([]),
  setText: z.array(assignment).default([]),
  /** The files that `values` came from. */
  valuesFiles: z.array(inputFile).default([]),
  /** Those of them that SOPS has encrypted, whole. `values` has their ciphertext. */
  encryptedValues: z.array(z.object({ shown: z.string(), text: z.string() })).default([]),
  skipped: z.array(skipped).default([]),
  /** Of values that were packed apart: they stand in place of those that the source was packed with. */
  replacesValues: z.boolean().optional(),
  /** A git source's URL with its user name, which may be a token and so stays out of the request. */
  gitUrl: z.string().optional(),
  commit: z
    .string()
    .regex(/^[0-9a-f]{40,64}$/)
    .optional(),
  /** The working tree differed from that commit. */
  dirty: z.boolean().optional(),
  /** In a project of several environments, for each release: what all of them read, and what only this one names. */
  reads: z
    .record(z.string(), z.object({ shared: z.array(key), own: z.array(key), folders: z.array(z.string()) }))
    .optional(),
});

const header = contents.extend({ files: z.array(z.tuple([key, z.int().nonnegative()])) });

/** A source and its values, as they travel from a caller to a worker. */
export type Pack = z.infer<typeof contents> & { files: Files };

export function emptyPack(): Pack {
  return { ...contents.parse({}), files: new Map() };
}

const INLINE = 'source.manifests';

/** The manifests of a request. With one object to a line, a problem's line is the object's position in the list. */
export function inlinePack(manifests: string | object[]): Pack {
  const text =
    typeof manifests === 'string'
      ? manifests
      : manifests.map((one) => `--- ${JSON.stringify(one)}`).join('\n');
  return {
    ...emptyPack(),
    files: new Map([[INLINE, Buffer.from(text)]]),
    sources: [{ manifests: [INLINE] }],
  };
}

/** One line of JSON that lists the files, then their bytes. */
export function encodePack({ files, ...rest }: Pack): Uint8Array {
  const sizes = [...files].map(([name, bytes]) => [name, bytes.length]);
  const head = Buffer.from(`${JSON.stringify({ format: PACK_FORMAT, ...rest, files: sizes })}\n`);
  return withinLimit(Buffer.concat([head, ...files.values()]));
}

export function decodePack(bytes: Uint8Array): Pack {
  const end = withinLimit(bytes).indexOf(0x0a);
  const head = jsonIn(new TextDecoder().decode(bytes.subarray(0, Math.max(end, 0))));
  if (head === undefined) throw damaged();
  checkFormat('the packed source', at(head, 'format'), PACK_FORMAT);
  const { files: sizes, ...rest } = parseInput(header, head, 'the packed source');
  let offset = end + 1;
  const files = new Map(sizes.map(([name, size]) => [name, bytes.subarray(offset, (offset += size))]));
  if (offset !== bytes.length) throw damaged();
  return { ...rest, files };
}

/** Adds the values that a caller packed apart from the source. */
export function withValuesOf(given: Pack | undefined, source: Pack): Pack {
  if (!given) return source;
  const none = { values: {}, valuesFiles: [], encryptedValues: [], set: [], setJson: [], setText: [] };
  const pack = given.replacesValues ? { ...source, ...none } : source;
  return {
    ...pack,
    values: mergeValues(pack.values, given.values),
    valuesFiles: [...pack.valuesFiles, ...given.valuesFiles],
    encryptedValues: [...pack.encryptedValues, ...given.encryptedValues],
    set: [...pack.set, ...given.set],
    setJson: [...pack.setJson, ...given.setJson],
    setText: [...pack.setText, ...given.setText],
  };
}

function withinLimit(bytes: Uint8Array): Uint8Array {
  if (bytes.length > LIMITS.packedBytes) throw invalidInput({ place: 'the upload', ...SOURCE_TOO_LARGE });
  return bytes;
}

function damaged(): WindlassError {
  return new WindlassError('Unreadable', 'the upload is not a source that a Windlass client packed');
}
