import { WindlassError } from '../failure.js';
import { isListed, withoutLogin } from './git-remote.js';

/** The scheme, a login, the host and the path. The host is of such characters that every parser finds the same one. */
const CHART_URL = /^((?:https?|oci):\/\/)(?:[^/?#\\@\s]*@)?([\w.:[\]-]+)(\/[^?#\\\p{Cc}]*)?(?:[?#]|$)/u;
const LEADS_UP = /(\/|%2f|%5c)(\.|%2e){2}(\/|%2f|%5c|;|$)/i;

/** Throws unless the worker may fetch this chart, index or values schema. */
export function checkChartUrl(url: string, allowed: readonly string[]): void {
  if (allowed.includes('*')) return;
  const [, scheme, host, path = '/'] = CHART_URL.exec(url) ?? [];
  if (host && !LEADS_UP.test(path) && allowed.some((pattern) => isListed(pattern, scheme + host, path)))
    return;
  throw new WindlassError(
    'PolicyDenied',
    `the worker may not fetch ${withoutLogin(url)}: add it to render.chartUrls in the worker's configuration`,
  );
}
