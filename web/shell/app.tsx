import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef, useState } from 'preact/hooks';
import type { Me } from '../../model/api/resources.js';
import { get, LOGGED_OUT, post } from '../data/api.js';
import { useResource, useSubmission } from '../data/resource.js';
import { Viewer } from '../data/session.js';
import { Loaded, Problem } from '../parts/states.js';
import { useLocation } from './location.js';
import { LoginScreen } from './login.js';
import { Route } from './routes.js';

const SECTIONS = [
  { title: 'Waiting for me', href: '/', covers: /^\/(\?|$)/ },
  { title: 'Runs', href: '/runs', covers: /^\/runs/ },
  { title: 'Releases', href: '/releases', covers: /^\/releases/ },
  { title: 'Tenants', href: '/tenants', covers: /^\/(tenants|rolls)/ },
];

export function App(): VNode {
  const url = useLocation();
  const me = useResource((signal) => get<Me>('/v1/me', signal), []);
  const [isLoggedOut, setLoggedOut] = useState(false);
  useEffect(() => addEventListener(LOGGED_OUT, () => setLoggedOut(true)), []);
  const user = isLoggedOut ? undefined : me.value;

  // As after a page load, the keyboard and a screen reader go on from the start of the new screen.
  const main = useRef<HTMLElement>(null);
  const shown = useRef(url);
  useEffect(() => {
    if (shown.current !== url) main.current?.focus({ preventScroll: true });
    shown.current = url;
  }, [url]);

  return (
    <>
      <header class="bar">
        <a class="skip" href="#main">
          Skip to the content
        </a>
        <a class="brand" href="/">
          Windlass
        </a>
        {user && <Navigation url={url} />}
        {user && <Account name={user.name} />}
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        {isLoggedOut ? (
          <LoginScreen next={url} />
        ) : (
          <Loaded resource={me}>
            {(viewer) => (
              <Viewer.Provider value={viewer}>
                <Screen key={url} url={url} />
              </Viewer.Provider>
            )}
          </Loaded>
        )}
      </main>
    </>
  );
}

function Screen({ url }: { url: string }): VNode {
  const [error, retry] = useErrorBoundary() as [Error | undefined, () => void];
  return error ? (
    <Problem title="This screen could not be drawn" error={error} retry={retry} />
  ) : (
    <Route url={url} />
  );
}

function Navigation({ url }: { url: string }): VNode {
  return (
    <nav aria-label="Sections">
      {SECTIONS.map(({ title, href, covers }) => (
        <a href={href} aria-current={covers.test(url) ? 'page' : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}

function Account({ name }: { name: string }): VNode {
  const { submit, error } = useSubmission();
  const logOut = (): Promise<void> => post('/auth/logout').then(() => location.assign('/'));
  return (
    <div class="account">
      <span>{name}</span>
      <button class="quiet" onClick={() => submit(logOut)}>
        {error ? 'Still logged in: try again' : 'Log out'}
      </button>
    </div>
  );
}
