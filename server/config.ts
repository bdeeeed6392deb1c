import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { checkFormat, invalidInput, messageOf } from '../model/failure.js';
import { SERVER_CONFIG_VERSION, type ServerConfig, serverConfig } from '../model/settings/server.js';
import { readSettings } from '../source/documents/settings.js';

/** The files that it names are found from its own folder. */
export async function loadServerConfig(file: string): Promise<ServerConfig> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw invalidInput({ place: file, cause: messageOf(error) });
  });
  const { version } = readSettings(bytes, file, z.looseObject({ version: z.unknown().optional() }));
  checkFormat(`the server configuration ${file}`, version, SERVER_CONFIG_VERSION);
  const config = readSettings(bytes, file, serverConfig);
  const { server } = config;
  const beside = (path: string): string => resolve(dirname(file), path);
  server.keyFile &&= beside(server.keyFile);
  if (server.oidc) server.oidc.clientSecretFile &&= beside(server.oidc.clientSecretFile);
  for (const webhook of server.webhooks) webhook.secretFile = beside(webhook.secretFile);
  return config;
}
