// Which followers a push at GitHub or GitLab is news to.
import { at } from '../kubernetes/object.js';
import type { FollowerSpec } from './resource.js';

const URL_FIELDS = ['clone_url', 'ssh_url', 'git_url', 'git_http_url', 'git_ssh_url'];

/** `github.com/acme/shop`, whichever protocol, login and port the URL has. */
function repositoryOf(url: string): string {
  const [, host = '', path = ''] =
    /^\w+:\/\/(?:[^/]*@)?([^/:]*)[^/]*\/(.*)$/s.exec(url) ?? /^[^/@]+@([^/:]+):(.*)$/s.exec(url) ?? [];
  return host ? `${host}/${path.replace(/(\.git)?\/?$/, '')}`.toLowerCase() : url;
}

export function isPushTo(event: unknown, { url, ref }: FollowerSpec['git']): boolean {
  const pushed = at(event, 'ref');
  const urls = ['repository', 'project'].flatMap((part) => URL_FIELDS.map((field) => at(event, part, field)));
  // Without a ref it follows HEAD, which may be any branch.
  const isRef =
    !ref ||
    ref === 'HEAD' ||
    ['', 'refs/', 'refs/heads/', 'refs/tags/'].some((prefix) => prefix + ref === pushed);
  return (
    typeof pushed === 'string' &&
    isRef &&
    urls.some((each) => typeof each === 'string' && repositoryOf(each) === repositoryOf(url))
  );
}
