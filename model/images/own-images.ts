import * as z from 'zod';
import { isFields } from '../kubernetes/object.js';
import { formatImage, parseImage } from './reference.js';

export const imageTag = z
  .string()
  .regex(/^\w[\w.-]{0,127}$/, 'expected a tag: letters, digits, "_", "." and "-"');

const repository = z
  .string()
  .refine(
    (text) => parseImage(text)?.name === text,
    'expected an image without tag or digest, such as example.com/shop/api',
  );

const ownImage = z.strictObject({
  repository,
  tag: imageTag.optional().describe("Its own tag, in place of the environment's."),
  digest: z
    .string()
    .regex(/^sha256:[0-9a-f]{64}$/, 'expected sha256:<64 hex>')
    .optional(),
});
export type OwnImage = z.infer<typeof ownImage>;

/** The images that the project builds, by name. No other image is given a tag or a digest. */
export const ownImages = z.record(
  z.string().min(1),
  z.union([repository.transform((name): OwnImage => ({ repository: name })), ownImage]),
);

export interface ImageRules {
  own: Record<string, OwnImage>;
  /** The environment's tag. */
  tag?: string;
  /** Nobody chose that tag: it is the hash of the commit. */
  tagIsCommit?: boolean;
  /** By an image's name, or by its repository. */
  digests: Record<string, string>;
}

function repositoryOf(image: string): string | undefined {
  const parsed = parseImage(image);
  return parsed && `${parsed.registry}/${parsed.repository}`;
}

/** The declared digests, overridden by the request's, each under its image's name. */
export function digestsByName({ own, digests }: ImageRules): Record<string, string> {
  const declared = Object.entries(own).flatMap(([name, { digest }]) =>
    digest ? [[name, digest] as const] : [],
  );
  const given = Object.entries(digests).map(([key, digest]) => [nameOf(key, own) ?? key, digest] as const);
  return Object.fromEntries([...declared, ...given]);
}

export function nameOf(key: string, own: ImageRules['own']): string | undefined {
  if (Object.hasOwn(own, key)) return key;
  return Object.keys(own).find((name) => repositoryOf(own[name]?.repository ?? '') === repositoryOf(key));
}

/** A reference that is pinned stays. Otherwise: the image's digest, its own tag, the environment's tag. */
export function imageResolver(rules: ImageRules): (reference: string) => string {
  const digests = new Map(Object.entries(digestsByName(rules)));
  const own = new Map(
    Object.entries(rules.own).map(([name, image]) => [repositoryOf(image.repository), { name, ...image }]),
  );
  return (reference) => {
    const written = own.size > 0 ? parseImage(reference) : undefined;
    const image = written && !written.digest ? own.get(repositoryOf(reference)) : undefined;
    if (!written || !image) return reference;
    const digest = digests.get(image.name);
    const version = digest ? { digest } : { tag: image.tag ?? rules.tag ?? written.tag };
    return formatImage({ name: written.name, ...version });
  };
}

/** What values say under keys such as `image.tag`, `imageTag` or `version`. A whole reference counts as its tag. */
export function tagsIn(value: unknown, key = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => tagsIn(item, key));
  if (isFields(value)) return Object.entries(value).flatMap(([name, field]) => tagsIn(field, name));
  if (!/tag|image|version/i.test(key) || (typeof value !== 'string' && typeof value !== 'number')) return [];
  return [parseImage(String(value))?.tag ?? String(value)].filter(Boolean);
}

/**
 * Resolves a reference that a source wrote. A tag from the `given` values outranks the commit's hash. A chart's default
 * does not, and is nobody's choice; the tag in any other source is, so its loss is reported, once.
 */
export function explicitTagResolver(
  rules: ImageRules,
  given: readonly string[],
  warn: (object: string, message: string, fix: string) => void,
): (reference: string, fromChart?: boolean) => string {
  const resolve = imageResolver(rules);
  const withoutCommit = imageResolver(rules.tagIsCommit ? { ...rules, tag: undefined } : rules);
  const told = new Set<string>();
  return (reference, fromChart) => {
    const image = resolve(reference);
    const tag = image === reference ? undefined : parseImage(reference)?.tag;
    if (tag === undefined) return image;
    const byCommit = withoutCommit(reference) === reference;

    // Templates add such things as a "v" or a "-alpine".
    const isGiven =
      fromChart &&
      given.some((value) => [value, `v${value}`].some((each) => `${tag}-`.startsWith(`${each}-`)));
    if (isGiven && byCommit) return reference;
    const isLost = isGiven ? !parseImage(image)?.digest : !fromChart && byCommit && tag !== 'latest';
    if (!isLost || told.has(reference)) return image;
    told.add(reference);
    const fix = isGiven
      ? 'set the tag in one place only'
      : 'to keep the tag, set it under "images" or with --image-tag; otherwise remove it';
    warn(`image ${reference}`, `has the tag "${tag}", and is deployed as ${image}`, fix);
    return image;
  };
}
