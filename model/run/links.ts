const under = (base: string, ...path: string[]): string =>
  [base.replace(/\/$/, ''), ...path.map(encodeURIComponent)].join('/');

/** A screen of the page of `windlass serve`. */
export function pageLink(pageUrl: string, section: 'runs' | 'rolls' | 'tenants', ...names: string[]): string {
  return under(pageUrl, section, ...names);
}

/** A workflow in the Temporal UI: its latest run, unless `runId` names one. */
export function temporalLink(
  { uiUrl, namespace }: { uiUrl: string; namespace: string },
  { id, runId }: { id: string; runId?: string },
): string {
  return under(uiUrl, 'namespaces', namespace, 'workflows', id, ...(runId ? [runId, 'history'] : []));
}
