import { STATUS_CODES } from 'node:http';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { translate } from '../client/errors.js';
import { type ApiProblem, HTTP_STATUS, type RefusalType } from '../model/api/problem.js';
import { isWindlassError, messageOf } from '../model/failure.js';

/** A request that the server itself turns away. */
export class HttpRefusal extends Error {
  constructor(
    readonly type: RefusalType,
    message: string,
    readonly retryAfterSeconds?: number,
  ) {
    super(message);
  }
}

export const unauthenticated = (cause: string): HttpRefusal =>
  new HttpRefusal(
    'Unauthenticated',
    `${cause}\n  fix: run \`windlass login\`, or send "Authorization: Bearer TOKEN"`,
  );

function problemOf(error: unknown, request: FastifyRequest): Omit<ApiProblem, 'title'> {
  const known = isWindlassError(error) ? error : translate(error);
  const of = (type: keyof typeof HTTP_STATUS, detail: string) => ({
    ...{ type, status: HTTP_STATUS[type], detail },
    retryable: known?.retryable ?? type === 'RateLimited',
    problems: known?.problems ?? [],
  });
  if (known) return of(known.type, known.message);
  if (error instanceof HttpRefusal) return of(error.type, error.message);
  const { statusCode = 500 } = error as FastifyError;
  if (statusCode === HTTP_STATUS.TooLarge)
    return of('TooLarge', `the request is larger than the limit of ${request.routeOptions.bodyLimit} bytes`);
  if (statusCode === 415)
    return {
      ...of(
        'InvalidInput',
        'send "Content-Type: application/json", or for an upload application/octet-stream',
      ),
      status: statusCode,
    };
  if (statusCode < 500) return { ...of('InvalidInput', messageOf(error)), status: statusCode };
  // Only these fields: others could hold a request's body.
  request.log.error(
    { error: { message: messageOf(error), stack: (error as Error).stack } },
    'a request failed',
  );
  return of('Unexpected', `the server failed; its log has the cause, under the request ${request.id}`);
}

export function sendProblem(error: unknown, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const problem = problemOf(error, request);
  if (problem.type === 'Unauthenticated') reply.header('www-authenticate', 'Bearer');
  if (error instanceof HttpRefusal && error.retryAfterSeconds)
    reply.header('retry-after', error.retryAfterSeconds);
  const body: ApiProblem = { title: STATUS_CODES[problem.status] ?? problem.type, ...problem };
  return reply.status(problem.status).type('application/problem+json').send(JSON.stringify(body));
}
