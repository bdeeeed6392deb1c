// A registry runs whatever pod its spec describes, so it takes the grants that a release would.
import * as z from 'zod';
import { registriesOf } from '../../client/registries.js';
import type { Permission } from '../../model/access/grants.js';
import type { Me } from '../../model/api/resources.js';
import type { ResourceName } from '../../model/controller/kind.js';
import { WindlassError } from '../../model/failure.js';
import { registryInput, registrySpec, registryStatus } from '../../model/registry/resource.js';
import { requireGrantOn } from '../access.js';
import type { Api, ServerServices } from '../services.js';

export function registryRoutes(v1: Api, services: ServerServices): void {
  const registries = registriesOf(services.backend);
  const path = '/registries/:namespace/:name';
  const about = (verb: string, summary: string) => ({
    ...{ operationId: `${verb}Registry`, summary, tags: ['registries'] },
    params: registryInput.pick({ namespace: true, name: true }),
  });
  const granted = async (
    { identity, params }: { identity: Me; params: ResourceName },
    permission: Permission,
  ): Promise<ResourceName> => {
    await requireGrantOn(services, identity, [permission], 'registries', [params.namespace]);
    return params;
  };
  const response = { 202: z.object({}) };

  v1.get(
    path,
    {
      config: { may: ['view'] },
      schema: { ...about('get', 'Say how an MCP registry stands'), response: { 200: registryStatus } },
    },
    async (request) => {
      const { namespace, name } = await granted(request, 'view');
      const status = await registries.get({ namespace, name });
      if (!status) throw new WindlassError('NotFound', `the registry ${namespace}/${name} has no status`);
      return status;
    },
  );

  const body = z.strictObject({ spec: registrySpec.loose() });
  v1.put(
    path,
    {
      config: { may: ['deploy'] },
      schema: { ...about('apply', 'Create or change an MCP registry'), body, response },
    },
    async (request, reply) => {
      await registries.apply({ ...(await granted(request, 'deploy')), spec: request.body.spec });
      return reply.status(202).send({});
    },
  );

  v1.delete(
    path,
    { config: { may: ['destroy'] }, schema: { ...about('delete', 'Delete an MCP registry'), response } },
    async (request, reply) => {
      await registries.delete(await granted(request, 'destroy'));
      return reply.status(202).send({});
    },
  );
}
