import type { FastifyRequest } from 'fastify';
import type { ServerSettings } from '../model/settings/server.js';
import { HttpRefusal } from './problems.js';
import type { Api } from './services.js';

/** Each counts a request, and throws once there have been too many within a minute. */
export type Limiters = Record<'reads' | 'writes' | 'anonymous', (request: FastifyRequest) => Promise<void>>;

export function limitersOf(app: Api, limits: ServerSettings['limits']): Limiters {
  const limiter = (max: number, what: string, keyGenerator?: (request: FastifyRequest) => string) => {
    const count = app.createRateLimit({ max, timeWindow: 60_000, ...(keyGenerator && { keyGenerator }) });
    return async (request: FastifyRequest): Promise<void> => {
      const counted = await count(request);
      if (counted.isAllowed || !counted.isExceeded) return;
      const wait = Math.max(counted.ttlInSeconds, 1);
      throw new HttpRefusal(
        'RateLimited',
        `the limit is ${max} ${what} a minute\n  fix: try again in ${wait} s`,
        wait,
      );
    };
  };
  const byIdentity = ({ identity }: FastifyRequest): string => identity.name;
  return {
    reads: limiter(limits.readsPerMinute, 'reads', byIdentity),
    writes: limiter(limits.writesPerMinute, 'writes', byIdentity),
    anonymous: limiter(limits.anonymousPerMinute, 'requests without an identity'),
  };
}
