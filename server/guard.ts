// What every request under /v1 passes before its body is read: who it is, how often, and whether they hold the
// permission anywhere. Each route then checks the place.
import type { FastifyRequest } from 'fastify';
import type { Permission } from '../model/access/grants.js';
import { requireGrant } from './access.js';
import type { Authenticator, Identity } from './auth/authenticator.js';
import type { Limiters } from './limits.js';
import type { Api } from './services.js';

declare module 'fastify' {
  interface FastifyRequest {
    identity: Identity;
  }
  interface FastifyContextConfig {
    /** One of these is needed. `anyone` still takes an identity. */
    may?: Permission[] | 'anyone';
  }
}

const isWrite = ({ method }: FastifyRequest): boolean => method !== 'GET' && method !== 'HEAD';

export function guard(api: Api, authenticator: Authenticator, limiters: Limiters): void {
  api.decorateRequest('identity');
  api.addHook('onRoute', ({ url, config }) => {
    if (!config?.may) throw new Error(`${url} does not say who may call it`);
  });
  api.addHook('onRequest', async (request) => {
    request.identity = await authenticator.identify(request).catch(async (error: unknown) => {
      await limiters.anonymous(request);
      throw error;
    });
    await (isWrite(request) ? limiters.writes(request) : limiters.reads(request));
    const { may = [] } = request.routeOptions.config;
    if (may !== 'anyone') requireGrant(request.identity, may);
  });

  const about = ({ identity, method, url }: FastifyRequest) => ({
    identity: (identity as Identity | undefined)?.name,
    method,
    path: url.split('?')[0],
  });
  // Before it is acted on, so that neither a caller who hangs up nor a server that dies leaves a write unlogged.
  api.addHook('preHandler', async (request) => {
    if (isWrite(request)) request.log.info(about(request), 'write');
  });
  api.addHook('onSend', async (request, reply) => {
    const answer = { status: reply.statusCode, location: reply.getHeader('location') };
    if (isWrite(request) && reply.statusCode !== 429)
      request.log.info({ ...about(request), ...answer }, 'write answered');
  });
}
