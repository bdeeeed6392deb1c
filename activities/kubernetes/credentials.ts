import { invalidInput, messageOf, WindlassError } from '../../model/failure.js';
import { type Access, pemOf, readNamedFile } from './access.js';
import { runExecPlugin, type Terminal } from './exec-plugin.js';
import type { OidcConfig } from './oidc.js';
import type { Tuning } from './tuning.js';

type AuthProvider = NonNullable<Access['user']['auth-provider']>;

/** How long a credential must still last, to be given to a program that cannot renew it. */
const GOOD_FOR_MS = 30_000;

export interface Credential {
  authorization?: string;
  cert?: string;
  key?: string;
  renewAt: number;
}

/** The current credential of one user. However many requests need a new one, it is fetched once. */
export class Credentials {
  private held?: Credential;
  private fetching?: Promise<Credential>;
  private oidc?: OidcConfig;

  constructor(
    private readonly access: Access,
    private readonly tuning: Tuning,
    private readonly terminal?: Terminal,
  ) {}

  current(): Credential | Promise<Credential> {
    if (this.held && this.held.renewAt > Date.now()) return this.held;
    return (this.fetching ??= this.fetch()
      .then((credential) => (this.held = credential))
      .finally(() => (this.fetching = undefined)));
  }

  /** The server answered 401 to this one: it may have been rotated since we read it. */
  discard(credential: Credential): void {
    if (this.held === credential) this.held = undefined;
  }

  /** The user's entry in a kubeconfig for another program, which need not log in again, and so needs no plugin. */
  async loggedIn(user: Access['user']): Promise<Access['user']> {
    if (!user.exec && !user['auth-provider']) return user;
    if (this.held && this.held.renewAt < Date.now() + GOOD_FOR_MS) this.held = undefined;
    const { authorization, cert, key } = await this.current();
    const encoded = (pem?: string): string | undefined => pem && Buffer.from(pem).toString('base64');
    return {
      ...Object.fromEntries(Object.entries(user).filter(([name]) => /^as(-|$)/.test(name))),
      token: authorization?.replace(/^Bearer /, ''),
      'client-certificate-data': encoded(cert),
      'client-key-data': encoded(key),
    };
  }

  private async fetch(): Promise<Credential> {
    const { user } = this.access;
    const base = {
      cert: pemOf(user['client-certificate-data'], user['client-certificate']),
      key: pemOf(user['client-key-data'], user['client-key']),
      renewAt: Date.now() + this.tuning.rereadCredentialsMs,
    };
    const token = user.tokenFile ? readNamedFile(user.tokenFile).trim() : user.token;
    if (token) return { ...base, authorization: `Bearer ${token.trim()}` };
    if (user.username) {
      const pair = Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64');
      return { ...base, authorization: `Basic ${pair}` };
    }
    if (user['auth-provider'])
      return { ...base, authorization: await this.fromProvider(user['auth-provider']) };
    if (!user.exec) return base;
    const status = await runExecPlugin(user.exec, this.access, {
      timeoutMs: this.tuning.requestMs,
      terminal: this.terminal,
    });
    return {
      authorization: status.token ? `Bearer ${status.token}` : undefined,
      cert: status.clientCertificateData ?? base.cert,
      key: status.clientKeyData ?? base.key,
      renewAt: Date.parse(status.expirationTimestamp ?? '') || Infinity,
    };
  }

  private async fromProvider({ name, config }: AuthProvider): Promise<string | undefined> {
    const place = `context "${this.access.context}"`;
    if (name !== 'oidc') {
      const cause = `Kubernetes has removed the auth-provider "${name}"`;
      throw invalidInput({ place, cause, fix: "use the provider's exec plugin" });
    }
    this.oidc ??= { ...config };
    try {
      const { idToken } = await import('./oidc.js');
      const token = await idToken(this.oidc, this.access.userOrigin);
      return token && `Bearer ${token}`;
    } catch (error) {
      if (error instanceof WindlassError) throw new WindlassError(error.type, `${place}: ${error.message}`);
      throw new WindlassError('Unreachable', `${place}: renewing the OIDC token failed: ${messageOf(error)}`);
    }
  }
}
