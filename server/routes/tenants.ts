// A tenant belongs to the namespace in its name. What its pool's template makes, and where, is the worker's to say.
import * as z from 'zod';
import { ShownValues } from '../../client/shown-values.js';
import { type Tenants, tenantsOf } from '../../client/tenant-api.js';
import { TENANT_OPTIONS } from '../../client/tenant-changes.js';
import { tenantFilter } from '../../client/tenant-list.js';
import { findTenant, noSuchTenant, tenantName } from '../../client/tenants.js';
import type { Permission } from '../../model/access/grants.js';
import { pageFrom, pageOf, paging } from '../../model/api/paging.js';
import { type Me, tenantItem } from '../../model/api/resources.js';
import { flag, runView } from '../../model/api/runs.js';
import type { ResourceName } from '../../model/controller/kind.js';
import { runStatus } from '../../model/run/status.js';
import { sealedIn } from '../../model/tenant/sealed-values.js';
import { type TenantStatus, tenantStatus } from '../../model/tenant/status.js';
import { holdsGrant, holdsGrantOn, requireGrantOn } from '../access.js';
import { actingFor } from '../runs/mediator.js';
import type { Api, ServerServices } from '../services.js';

const READING: Permission[] = ['view', 'tenants'];
const WRITING: Permission[] = ['tenants'];
const NAME = { namespace: true, name: true } as const;

const deletion = z.strictObject({
  force: flag,
  skipCleanup: flag,
  ifGeneration: z.coerce.number().int().min(0).optional(),
});

export function tenantRoutes(v1: Api, services: ServerServices): void {
  const { backend } = services;
  const values = new ShownValues();
  const tenantsFor = (identity: Me): Tenants => tenantsOf(actingFor(services, identity, 'tenants'));
  /** Values may be secret, so only those who could replace them read them. */
  const answer = async (identity: Me, ask: (tenants: Tenants) => Promise<TenantStatus>) => {
    const status = await ask(tenantsFor(identity));
    const mayOpen =
      sealedIn(status.spec?.values) !== undefined &&
      (await holdsGrantOn(services, identity, WRITING, 'tenants', [status.namespace]));
    return mayOpen ? values.shownIn(status, actingFor(services, identity, 'tenants')) : status;
  };
  const path = '/tenants/:namespace/:name';
  const about = (verb: string, summary: string) => ({
    ...{ operationId: `${verb}Tenant`, summary, tags: ['tenants'], params: tenantName },
    response: { 200: tenantStatus },
  });
  const granted = async (
    { identity, params }: { identity: Me; params: ResourceName },
    any = WRITING,
  ): Promise<ResourceName> => {
    await requireGrantOn(services, identity, any, 'tenants', [params.namespace]);
    return params;
  };

  const listing = {
    ...{ operationId: 'listTenants', summary: 'List tenants', tags: ['tenants'] },
    querystring: paging.extend({
      ...tenantFilter.shape,
      limit: z.coerce.number().int().min(1).max(1000).default(100),
    }),
    response: { 200: pageOf(tenantItem) },
  };
  v1.get(
    '/tenants',
    { config: { may: READING }, schema: listing },
    async ({ identity, query: { limit, cursor, ...filter } }) => {
      const { clusters } = await requireGrantOn(
        services,
        identity,
        READING,
        'tenants',
        filter.namespace ? [filter.namespace] : [],
      );
      const shown = (await tenantsFor(identity).list(filter)).filter(({ namespace }) =>
        holdsGrant(identity, READING, { clusters, namespaces: [namespace] }),
      );
      return pageFrom(shown, ({ namespace, name }) => `${namespace}/${name}`, { limit, cursor });
    },
  );

  const { params: _, ...creating } = {
    ...about('create', 'Create a tenant, unless it exists'),
    body: TENANT_OPTIONS.create,
  };
  v1.post('/tenants', { config: { may: WRITING }, schema: creating }, async ({ identity, body }) => {
    await granted({ identity, params: body });
    return answer(identity, (tenants) => tenants.create(body));
  });

  const live = z.strictObject({
    live: flag.describe('Wait for a worker, and never answer with what was last published.'),
  });
  v1.get(
    path,
    { config: { may: READING }, schema: { ...about('get', 'Say how a tenant stands'), querystring: live } },
    async (request) => {
      const name = await granted(request, READING);
      return answer(request.identity, async (tenants) =>
        request.query.live
          ? ((await findTenant(backend, name)) ?? noSuchTenant(backend, name))
          : tenants.get(name),
      );
    },
  );

  v1.delete(
    path,
    {
      config: { may: WRITING },
      schema: { ...about('delete', 'Delete a tenant, after its grace period'), querystring: deletion },
    },
    (request) =>
      answer(request.identity, async (tenants) =>
        tenants.delete({ ...request.query, ...(await granted(request)) }),
      ),
  );

  const planning = {
    ...about('plan', 'Show what a spec would change, and write nothing'),
    body: TENANT_OPTIONS.plan.omit(NAME),
    response: { 200: runStatus.extend(runView.pick({ incomplete: true, notes: true }).shape) },
  };
  v1.post(`${path}/plan`, { config: { may: WRITING }, schema: planning }, async (request) =>
    tenantsFor(request.identity).plan({ ...request.body, ...(await granted(request)) }),
  );

  const changes = [
    ['PUT', path, 'apply', 'Create a tenant, or replace its spec', TENANT_OPTIONS.apply.omit(NAME)],
    [
      'PATCH',
      path,
      'patch',
      "Merge a patch into a tenant's spec and labels",
      TENANT_OPTIONS.patch.omit(NAME),
    ],
    [
      'POST',
      `${path}/suspend`,
      'suspend',
      'Scale a tenant to zero, and keep its data',
      TENANT_OPTIONS.suspend.omit(NAME),
    ],
    [
      'POST',
      `${path}/resume`,
      'resume',
      'Return a suspended tenant to service',
      TENANT_OPTIONS.suspend.omit(NAME),
    ],
    [
      'POST',
      `${path}/restore`,
      'restore',
      'Return a tenant to service during its grace period',
      TENANT_OPTIONS.restore.omit(NAME),
    ],
    ['POST', `${path}/reconcile`, 'reconcile', 'Reconcile a tenant now', TENANT_OPTIONS.reconcile.omit(NAME)],
  ] as const;
  for (const [method, url, verb, summary, body] of changes)
    v1.route({
      ...{
        method,
        url,
        config: { may: WRITING },
        schema: { ...about(verb, summary), body: body as z.ZodObject },
      },
      handler: (request) =>
        answer(request.identity, async (tenants) =>
          tenants[verb]({ ...request.body, ...(await granted(request)) }),
        ),
    });
}
