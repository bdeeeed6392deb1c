import { serverConfig } from '../model/settings/server.js';
import { type RunningServer, type ServerOptions, startServer } from './server.js';

export interface LocalOptions extends Pick<ServerOptions, 'backend' | 'env'> {
  user: string;
  temporalUiUrl: string;
  /** Default: any that is free. */
  port?: number;
}

/** The server of `windlass dev` and of the demo: on loopback, for one user, who logs in by a one-time link. */
export function startLocalServer({
  user,
  temporalUiUrl,
  port = 0,
  ...options
}: LocalOptions): Promise<RunningServer> {
  // A link is printed once for each start, so its session has to last about as long as the process may.
  const server = { listen: `127.0.0.1:${port}`, temporalUiUrl, sessionLifetime: '30d' };
  return startServer({
    ...options,
    config: serverConfig.parse({ version: 1, server }),
    localUser: user,
    log: false,
  });
}
