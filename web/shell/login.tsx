import type { VNode } from 'preact';
import { type ApiError, get, post, withQuery } from '../data/api.js';
import { useResource } from '../data/resource.js';
import { Form } from '../parts/form.js';
import { Heading } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/states.js';

export function LoginScreen({ next: url }: { next: string }): VNode {
  const methods = useResource(
    (signal) => get<{ oidc: boolean; token: boolean }>('/auth/methods', signal),
    [],
  );
  const hasFailed = url === '/?login=failed';
  const next = hasFailed ? '/' : url;
  const logIn = async ({ token = '' }: Record<string, string>): Promise<void> => {
    await post('/v1/session', {}, { authorization: `Bearer ${token}` }).catch((error: ApiError) => {
      throw error.status === 401 ? new Error('The token is unknown, or has expired.') : error;
    });
    history.replaceState(history.state, '', next);
    location.reload();
  };
  return (
    <div class="card login">
      <Heading title="Log in" />
      {hasFailed && (
        <Notice tone="bad" title="That login did not work">
          It was refused, has expired, or has been used already.
        </Notice>
      )}
      <Loaded resource={methods}>
        {({ oidc, token }) => (
          <>
            {oidc && (
              <a class="button primary" href={withQuery('/auth/login', { next })}>
                Log in with single sign-on
              </a>
            )}
            {token && (
              <Form action="Log in with the token" primary={!oidc} onSubmit={logIn}>
                <label>
                  Token
                  <input name="token" type="password" autocomplete="off" required />
                </label>
              </Form>
            )}
            {!oidc && !token && (
              <p>
                Open the link that <code>windlass dev</code> or the demo has printed. It works once. For
                another, start the command again.
              </p>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
