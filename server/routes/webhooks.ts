// A push only has followers look now, as they would within a minute. So it takes the shared secret, and no grant.
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import * as z from 'zod';
import { followersOf } from '../../client/followers.js';
import { jsonIn } from '../../model/data/json.js';
import { invalidInput, isWindlassError } from '../../model/failure.js';
import { isPushTo } from '../../model/follow/push.js';
import { readSecretFile } from '../../source/text.js';
import type { Limiters } from '../limits.js';
import { HttpRefusal } from '../problems.js';
import type { Api, ServerServices } from '../services.js';

const hashed = (text: unknown): Buffer => createHash('sha256').update(String(text)).digest();
const same = (given: unknown, expected: string): boolean => timingSafeEqual(hashed(given), hashed(expected));

const IS_AUTHENTIC = {
  github: (headers: IncomingHttpHeaders, secret: string, body: Buffer): boolean =>
    same(headers['x-hub-signature-256'], `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`),
  gitlab: (headers: IncomingHttpHeaders, secret: string): boolean => same(headers['x-gitlab-token'], secret),
};

export function webhookRoutes(api: Api, { settings, backend }: ServerServices, limiters: Limiters): void {
  const followers = followersOf(backend);
  // The signature is over the bytes as they were sent.
  api.removeAllContentTypeParsers();
  api.addContentTypeParser('*', { parseAs: 'buffer' }, (_, bytes, done) => done(null, bytes));
  const schema = {
    ...{
      operationId: 'push',
      summary: 'Take a push event of GitHub or GitLab',
      tags: ['followers'],
      security: [],
    },
    params: z.object({ name: z.string() }),
    response: { 200: z.object({ synced: z.int().describe('How many followers look at their remote now.') }) },
  };
  api.post('/v1/webhooks/:name', { schema }, async (request) => {
    const body = Buffer.isBuffer(request.body) ? request.body : Buffer.alloc(0);
    const hook = settings.webhooks.find(({ name }) => name === request.params.name);
    const secret = hook && (await readSecretFile('server.webhooks', hook.secretFile));
    if (!hook || !secret || !IS_AUTHENTIC[hook.provider](request.headers, secret, body)) {
      await limiters.anonymous(request);
      throw new HttpRefusal(
        'Unauthenticated',
        'the request is not signed with the secret of a webhook of this name',
      );
    }
    request.identity = { name: `webhook:${hook.name}`, groups: [], grants: [], via: 'webhook' };
    await limiters.writes(request);
    const event = jsonIn(body.toString());
    if (event === undefined)
      throw invalidInput({
        place: 'body',
        cause: 'is not JSON',
        fix: "set the webhook's content type to application/json",
      });

    const due = (await followers.list()).filter(
      ({ spec, phase }) => spec && phase !== 'Paused' && isPushTo(event, spec.git),
    );
    request.log.info(
      {
        identity: request.identity.name,
        method: 'POST',
        path: `/v1/webhooks/${hook.name}`,
        followers: due.map(({ id }) => id),
      },
      'write',
    );
    const synced = await Promise.all(
      due.map(({ id }) =>
        followers.sync(id, { ifMoved: true }).catch((error: unknown) => {
          // The list lags, and the follower has been paused or stopped since.
          if (!isWindlassError(error) || (error.type !== 'Conflict' && error.type !== 'NotFound'))
            throw error;
        }),
      ),
    );
    return { synced: synced.filter(Boolean).length };
  });
}
