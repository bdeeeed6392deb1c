import { invalidInput, WindlassError } from '../failure.js';
import { matchesGlob } from '../text/patterns.js';
import type { DeployInput } from '../run/request.js';

export type GitSource = NonNullable<DeployInput['source']['git']>;

const REMOTE =
  /^((?:https?|ssh|git|file):\/\/(?!-)[^/?#\\\s]*|\w[\w.-]*@\w[\w.-]*:|(?=\/))([^?#\\\p{Cc}]*)$/u;

/** The host is matched apart from the path, or `https://*.example.com/*` would take in any host at all. */
export function isListed(pattern: string, host: string, path: string): boolean {
  const [, allowedHost = '', allowedPath] = /^(\w+:\/\/[^/]*|[^/:]*:|)(.*)$/s.exec(pattern) ?? [];
  const bare = (text: string): string => text.replace(/(\.git)?\/?$/, '');
  return (
    pattern === '*' || (matchesGlob(allowedHost, host) && matchesGlob(bare(allowedPath ?? ''), bare(path)))
  );
}

export function isAllowedRemote(url: string, patterns: readonly string[]): boolean {
  const [, host, path = ''] = REMOTE.exec(url) ?? [];
  return host !== undefined && patterns.some((pattern) => isListed(pattern, host, path));
}

export function pathOfRemote(url: string): string {
  return REMOTE.exec(url)?.[2] ?? '';
}

/** For messages and records. Hosting services take a token in place of the user's name. */
export function withoutLogin(text: string): string {
  return text.replace(/(?<=:\/\/)[^/\s]+@/g, '');
}

/** What a request may say of a URL. The name of an SSH user is no secret. */
export function withoutSecretLogin(url: string): string {
  return /^ssh:\/\/[^:@]*@/.test(url) ? url : withoutLogin(url);
}

/** Puts back the login that the client has sealed. */
export function withLogin(source: GitSource, sealedUrl: string | undefined): GitSource {
  return sealedUrl && withoutSecretLogin(sealedUrl) === source.url ? { ...source, url: sealedUrl } : source;
}

/** Throws unless the worker may fetch this. */
export function checkRemote({ url, ref }: GitSource, allowed: readonly string[]): void {
  const [, host, path = ''] = REMOTE.exec(url) ?? [];
  if (host === undefined || /(^|\/|%2f)(\.|%2e){2}(\/|%2f|$)/i.test(path)) {
    throw invalidInput({
      place: 'git.url',
      cause: 'expected an https://, ssh://, git://, file:// or user@host:path URL without ".."',
    });
  }
  if (/^\w+:\/\/[^@]*:[^@]*@/.test(host)) {
    throw invalidInput({
      place: 'git.url',
      cause: 'holds a password',
      fix: "set up the worker's own git credentials",
    });
  }
  if (ref !== undefined && !/^(?![-+])[^\s\p{Cc}~^:?*[\\]+$/u.test(ref)) {
    throw invalidInput({ place: 'git.ref', cause: 'expected a branch, a tag or a commit' });
  }
  if (!isAllowedRemote(url, allowed)) {
    throw new WindlassError(
      'PolicyDenied',
      `the worker may not fetch ${withoutLogin(url)}: add it to render.gitRemotes in the worker's configuration`,
    );
  }
}

/** The commit of a ref in the output of `git ls-remote`. As in git, a tag goes before a branch of its name. */
export function commitOfRef(listing: string, ref: string): string | undefined {
  const hashes = new Map(
    [...listing.matchAll(/^([0-9a-f]{40,64})\t(.+)$/gm)].map(([, hash, name]) => [name, hash]),
  );
  const name = [ref, `refs/${ref}`, `refs/tags/${ref}`, `refs/heads/${ref}`].find((each) => hashes.has(each));
  // An annotated tag is an object of its own, and is listed a second time with its commit.
  return name && (hashes.get(`${name}^{}`) ?? hashes.get(name));
}

/** Reads kustomize's `https://host/org/repo//path?ref=v1` and its shorter forms. A plain file's URL is none of them. */
export function remoteBase(reference: string): GitSource | undefined {
  const [address = '', query = ''] = reference
    .replace(/^git::/i, '')
    .replace(/^github\.com[:/]/i, 'https://github.com/')
    .split('?');
  const [, host, rest = ''] = /^(\w+:\/\/[^/]*\/|[^/:]+:)(.*)$/s.exec(address) ?? [];
  const marked =
    /^(.*?_git\/[^/]+)\/*(.*)$/.exec(rest) ??
    /^(.*?)\/\/(.*)$/.exec(rest) ??
    /^(.*?\.git)(?:\/(.*))?$/.exec(rest);
  const [, repository, path = ''] = marked ?? /^([^/]+\/[^/]+)\/?(.*)$/.exec(rest) ?? [];
  if (!host || !repository || /\.(ya?ml|json)$/.test(rest)) return undefined;
  const ref = /(?:^|&)(?:ref|version)=([^&]+)/.exec(query)?.[1]?.replace(/%2f/gi, '/');
  return { url: host + repository, path, ...(ref && { ref }) };
}
