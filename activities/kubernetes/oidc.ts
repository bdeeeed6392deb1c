import { decodeJwt } from 'jose/jwt/decode';
import pLimit from 'p-limit';
import { memoised } from '../../model/data/keyed.js';
import { WindlassError } from '../../model/failure.js';
import { request } from '../../network/fetch.js';
import { pemOf } from './access.js';
import { readUser, type UserOrigin } from './kubeconfig.js';
import { canSaveTokens, saveTokens, type Tokens, withFileLock, writablePath } from './stored-tokens.js';

const RENEW_BEFORE_SECONDS = 10;
/** No provider says beforehand whether it rotates refresh tokens, so the user does. kubectl ignores the key. */
const REUSABLE = 'refresh-token-reusable';

/** The `config` of a kubeconfig's `auth-provider: oidc`. */
export type OidcConfig = Tokens &
  Partial<
    Record<
      | 'idp-issuer-url'
      | 'client-id'
      | 'client-secret'
      | typeof REUSABLE
      | `idp-certificate-authority${'' | '-data'}`,
      string
    >
  >;

/** The newest tokens, by the refresh token of a file that could not take them. Every connection shares them. */
const unsaved = new Map<string, Tokens>();

const queueOf = memoised((_file: string) => pLimit(1));

function needsRenewal(config: OidcConfig): boolean {
  const held = config['id-token'];
  if (!config['refresh-token'] || !config['idp-issuer-url'] || !config['client-id']) return false;
  return !held || (decodeJwt(held).exp ?? 0) - RENEW_BEFORE_SECONDS <= Date.now() / 1000;
}

/** Renews the token if it has expired and can be renewed, and keeps the new tokens in `config` and in its file. */
export async function idToken(config: OidcConfig, origin?: UserOrigin): Promise<string | undefined> {
  if (needsRenewal(config)) {
    // A provider may take each refresh token only once, so connections and commands take turns.
    await queueOf(origin?.file ?? '')(async () => {
      const path = origin && (await writablePath(origin.file));
      await (path ? withFileLock(path, () => renew(config, origin, path)) : renew(config, origin));
    });
  }
  return config['id-token'];
}

/** Starts from the newest tokens, since kubectl or whoever had the last turn may have spent those in `config`. */
async function renew(config: OidcConfig, origin?: UserOrigin, path?: string): Promise<void> {
  const stored = origin && ((await readUser(origin))?.['auth-provider']?.config as OidcConfig | undefined);
  const isSameLogin = (['idp-issuer-url', 'client-id'] as const).every(
    (key) => stored?.[key] === config[key],
  );
  if (stored && isSameLogin) Object.assign(config, tokensOf(stored));
  const inFile = config['refresh-token'] ?? '';
  Object.assign(config, unsaved.get(inFile));
  if (!needsRenewal(config)) return;

  const isReusable = String((stored && isSameLogin ? stored : config)[REUSABLE]) === 'true';
  // Once the file has another login, nobody will look there for this one.
  const isGivenUp = stored && !isSameLogin;
  if (!isReusable && !isGivenUp && !(path && (await canSaveTokens(path, inFile).catch(() => false))))
    throw unsavable(origin?.file ?? 'the kubeconfig');

  const tokens = await refreshed(config);
  Object.assign(config, tokens);
  unsaved.set(inFile, tokens);
  // To fail here would lose the only live token.
  if (path && (await saveTokens(path, inFile, tokens).catch(() => false))) unsaved.delete(inFile);
  if (!tokens['id-token']) throw refused('its answer has no ID token');
}

function tokensOf(config: OidcConfig): Tokens {
  return { 'id-token': config['id-token'], 'refresh-token': config['refresh-token'] };
}

async function refreshed(config: OidcConfig): Promise<Tokens> {
  const { 'refresh-token': refresh = '', 'idp-issuer-url': issuer = '', 'client-id': client = '' } = config;
  const oidc = await import('openid-client');
  // As in kubectl, the kubeconfig decides whether its issuer is reached without TLS.
  const execute = issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : [];
  const ca = pemOf(config['idp-certificate-authority-data'], config['idp-certificate-authority']);
  const secret = config['client-secret'] || undefined;
  const provider = await oidc.discovery(new URL(issuer), client, secret, undefined, {
    execute,
    [oidc.customFetch]: (url, init) => request(url, { ...(init as RequestInit), ca }),
  });
  const tokens = await oidc.refreshTokenGrant(provider, refresh).catch((error: unknown) => {
    // The standard's answer to a dead token is invalid_grant, and Dex's is invalid_request.
    const isFinal = error instanceof oidc.ResponseBodyError && /^(invalid|unauthorized)_/.test(error.error);
    throw isFinal ? refused(error.error) : error;
  });
  return { 'id-token': tokens.id_token, 'refresh-token': tokens.refresh_token ?? refresh };
}

function unsavable(file: string): WindlassError {
  const cause = `${file} cannot take new tokens, so renewing the expired OIDC login could end it for good`;
  const fix = `make the file writable; or, if the provider takes a refresh token more than once, add ${REUSABLE}: "true" beside the token`;
  return new WindlassError('Refused', `${cause}\n  fix: ${fix}`);
}

function refused(reason: string): WindlassError {
  const fix = 'log in again, so that the kubeconfig gets a new id-token and refresh-token';
  return new WindlassError(
    'Refused',
    `the OIDC provider does not renew the login (${reason})\n  fix: ${fix}`,
  );
}
