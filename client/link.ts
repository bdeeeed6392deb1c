import { Client } from '@temporalio/client';
import { invalidInput } from '../model/failure.js';
import { type Environment, windlassHome } from '../store/home.js';
import { dataConverterFor, keylessConverter } from '../store/payloads.js';
import { temporalSettings } from '../store/temporal.js';
import { type Uploads, openUploads } from '../store/uploads.js';
import { openConnection } from './connection.js';
import { type ConnectOptions, type Settings, settingsOf } from './settings.js';

/** What every part of the client works with. */
export interface Link extends Settings {
  temporal: Client;
  uploads: Uploads;
}

export async function openLink(options: ConnectOptions): Promise<Link> {
  const { env = process.env } = options;
  const settings = settingsOf(options);
  const configured = await temporalSettings(env);
  const address = options.address ?? configured.connection.address;
  if (!address) {
    const fix = 'set it, or pass "address"; `windlass dev` starts a Temporal server and prints its address';
    throw invalidInput({ place: 'TEMPORAL_ADDRESS', cause: 'no Temporal address is configured', fix });
  }
  const uploads = openUploads({ env });
  const dataConverter = dataConverterFor(env) ?? keylessConverter;
  const connection = await openConnection({ ...configured.connection, address }, settings.patienceMs);
  const namespace = options.namespace ?? configured.namespace;
  return { ...settings, uploads, temporal: new Client({ connection, namespace, dataConverter }) };
}

/** Undefined if neither Temporal's variables nor its profiles name a server. */
export async function configuredAddress(env: Environment): Promise<string | undefined> {
  return (await temporalSettings(env)).connection.address;
}

/** The folder for state, and for the default artifact store. */
export function homeFolder(): string {
  return windlassHome();
}
