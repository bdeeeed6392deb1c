export interface ImageReference {
  /** As written, without tag and digest: `redis`, `ghcr.io/shop/api`. */
  name: string;
  /** With its port, and `docker.io` where the name has none. */
  registry: string;
  /** `library/redis`. */
  repository: string;
  tag?: string;
  digest?: string;
}

export const DOCKER_HUB = 'docker.io';

const LONGEST_NAME = 255;
const HOST_LABEL = '[a-z0-9](?:[a-z0-9-]*[a-z0-9])?';
const REGISTRY = new RegExp(`^(?:${HOST_LABEL}(?:\\.${HOST_LABEL})*|\\[[0-9a-f:]+\\])(?::\\d{1,5})?$`, 'i');
const COMPONENT = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const DIGEST = /^(?:sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})$/;

/** Reads an image as a container runtime does, or gives undefined where the runtime would refuse it. */
export function parseImage(text: string): ImageReference | undefined {
  const [tagged = '', digest, ...more] = text.split('@');
  const colon = tagged.lastIndexOf(':');
  const hasTag = colon > tagged.lastIndexOf('/');
  const name = hasTag ? tagged.slice(0, colon) : tagged;
  const tag = hasTag ? tagged.slice(colon + 1) : undefined;
  if (more.length > 0 || name.length > LONGEST_NAME) return undefined;
  if ((tag !== undefined && !TAG.test(tag)) || (digest !== undefined && !DIGEST.test(digest)))
    return undefined;

  const components = name.split('/');
  const [first = ''] = components;
  const hasRegistry = components.length > 1 && (first === 'localhost' || /[.:A-Z]/.test(first));
  const path = hasRegistry ? components.slice(1) : components;
  if ((hasRegistry && !REGISTRY.test(first)) || !path.every((part) => COMPONENT.test(part))) return undefined;

  const registry = hasRegistry ? canonicalRegistry(first) : DOCKER_HUB;
  const repository = (registry === DOCKER_HUB && path.length === 1 ? ['library', ...path] : path).join('/');
  return { name, registry, repository, ...(tag && { tag }), ...(digest && { digest }) };
}

/** The inverse of `parseImage`: the name stays as it was written. */
export function formatImage({ name, tag, digest }: Pick<ImageReference, 'name' | 'tag' | 'digest'>): string {
  return `${name}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}

/** One spelling per registry: Docker Hub has three. */
export function canonicalRegistry(host: string): string {
  const lower = host.toLowerCase();
  return lower === 'index.docker.io' || lower === 'registry-1.docker.io' ? DOCKER_HUB : lower;
}

/** `api:1.4`, or `api@3fa2b1c4d5e6` where there is no tag. */
export function shortImage(image: string): string {
  const { name = image, tag, digest } = parseImage(image) ?? {};
  const version = tag ? `:${tag}` : digest ? `@${digest.replace(/^\w+:/, '').slice(0, 12)}` : '';
  return name.slice(name.lastIndexOf('/') + 1) + version;
}
