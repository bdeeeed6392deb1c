import { useEffect, useState } from 'preact/hooks';
import { path, withQuery } from '../data/api.js';

const MOVED = 'windlass:moved';

export interface ReleasePlace {
  name: string;
  namespace: string;
  cluster?: string;
}

export const runPath = (id: string): string => path`/runs/${id}`;

/** The path of a release's screen. With `/v1` before it, it is the API's. */
export const releasePath = ({ name, namespace, cluster }: ReleasePlace, part = ''): string =>
  withQuery(path`/releases/${namespace}/${name}` + part, { cluster });

/** `state` stays with the entry of the browser's history, so that it survives a reload and no link can carry it. */
export function navigate(url: string, state?: object): void {
  history.pushState(state, '', url);
  dispatchEvent(new Event(MOVED));
  scrollTo(0, 0);
}

/** Makes every plain link to another screen change the screen without loading the page again. */
export function followLinks(): void {
  addEventListener('click', (event) => {
    const href = (event.target as Element).closest('a')?.getAttribute('href');
    const isModified = event.button !== 0 || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (isModified || !href || !/^\/(?!\/|auth\/)/.test(href)) return;
    event.preventDefault();
    navigate(href);
  });
}

/** The path and the query. */
export function useLocation(): string {
  const here = (): string => location.pathname + location.search;
  const [url, setUrl] = useState(here);
  useEffect(() => {
    const update = (): void => setUrl(here());
    for (const name of ['popstate', MOVED]) addEventListener(name, update);
    return () => ['popstate', MOVED].forEach((name) => removeEventListener(name, update));
  }, []);
  return url;
}
