// What all tests of the page share: one browser, one server, and one worker, which also has a pool of tenants.
import type { Browser, Page } from 'playwright-core';
import { launchChromium } from '../../bench/browser.js';
import { openTab } from '../support/browser.js';
import { deployment } from '../support/objects.js';
import { CLIENT_ID, startProvider } from '../support/oidc.js';
import { startPool, type TestPool } from '../support/pool.js';
import { serve } from '../support/prometheus.js';
import { newRelease } from '../support/release.js';
import { uniqueName } from '../support/sandbox.js';
import { startTestServer, type TestServer } from '../support/server.js';

const team = uniqueName('web');
const namespaces = [`${team}-*`];

const PEOPLE = {
  ana: [{ may: ['view', 'approve'], namespaces }],
  bo: [{ may: ['view', 'deploy'], namespaces }],
  cy: [{ may: ['view', 'approve'], namespaces: ['of-another-team'] }],
  operator: [{ may: ['view', 'approve', 'tenants'], namespaces: ['*'] }],
};

/** A tenant's value `v2` says how its pods behave at that version. */
const tenantApp = deployment('{{ .Values.tenant.name }}', {
  image: 'localhost/app:{{ .Values.tenant.version }}',
  behavior: '{{ get .Values .Values.tenant.version }}',
  podSpec: { terminationGracePeriodSeconds: 0 },
});

export const PAGE_URL = 'https://windlass.example';

export const site = { appStatus: 200 } as {
  browser: Browser;
  server: TestServer;
  pool: TestPool;
  /** What a stage's check calls, and what it answers. */
  app: Awaited<ReturnType<typeof serve>>;
  appStatus: number;
};

/** Resolves to what stops it again. */
export async function startSite(): Promise<() => Promise<unknown>> {
  const provider = await startProvider({ dee: ['sre'] });
  site.app = await serve((_, response) => response.writeHead(site.appStatus).end());
  const policy = { namespaces, allowClusterScoped: true };
  const config = {
    policy,
    pageUrl: PAGE_URL,
    render: { gitRemotes: ['git://127.0.0.1:*/*'] },
    verify: { endpoints: [site.app.url] },
  };
  site.pool = await startPool({ 'templates/app.yaml': JSON.stringify(tenantApp) }, {}, config);
  const server = {
    temporalUiUrl: 'https://temporal.example',
    oidc: { issuer: provider.issuer, clientId: CLIENT_ID },
    grants: [{ to: ['group:sre'], may: ['view'], namespaces }],
  };
  [site.browser, site.server] = await Promise.all([
    launchChromium(),
    startTestServer({ worker: site.pool.worker(), server, tokens: PEOPLE }),
  ]);
  provider.open(site.server.url);
  return () =>
    Promise.all([
      site.browser.close(),
      site.server.kill(),
      site.pool.stop(),
      site.app.close(),
      provider.close(),
    ]);
}

export async function visit(person: keyof typeof PEOPLE | undefined, path: string): Promise<Page> {
  const page = await openTab(site.browser, site.server.url);
  const headers = person && { authorization: `Bearer ${site.server.tokens[person]}` };
  if (headers) await page.request.post('/v1/session', { headers });
  await page.goto(path);
  return page;
}

export const release = (suffix: string, name = 'shop') =>
  newRelease({ worker: site.pool.worker(), name, namespace: `${team}-${suffix}` });

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
export const outcomeIs = (page: Page, outcome: string) =>
  page.locator('.heading').getByText(outcome, { exact: true }).waitFor();
