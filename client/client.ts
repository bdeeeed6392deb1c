import type { Windlass } from './api.js';
import { type ConnectOptions, openBackend } from './backend.js';
import { type Connected, connectedTo } from './connected.js';
import { prepareDeploy } from './deploy.js';
import { findServer } from './remote/login.js';

async function open(settings: ConnectOptions): Promise<Connected> {
  const access = await findServer(settings);
  if (access) return (await import('./remote/client.js')).connectRemote(access);
  return connectedTo(await openBackend(settings));
}

export async function connect(settings: ConnectOptions = {}): Promise<Windlass> {
  const { user, startDeploy, startFromRecord, readHelm, controllers, ...client } = await open(settings);
  const { settleTenant, ...longLived } = await controllers();
  return {
    ...client,
    ...longLived,
    deploy: async (options = {}) => startDeploy(await prepareDeploy(options)),
    rollback: (options) => startFromRecord('rollback', options),
    destroy: (options) => startFromRecord('destroy', options),
    importHelm: (options) => startFromRecord('importHelm', options),
    forget: (options) => startFromRecord('forget', options),
  };
}
