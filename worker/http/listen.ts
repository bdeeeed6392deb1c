import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { invalidInput, messageOf } from '../../model/failure.js';

/** Listens where the setting `key` says. Port 0 takes a free one, which `address` then gives. */
export async function listen(
  server: Server,
  key: string,
  hostAndPort: string,
): Promise<{ address: string; close(): Promise<void> }> {
  const colon = hostAndPort.lastIndexOf(':');
  const host = hostAndPort.slice(0, colon);
  try {
    server.listen(Number(hostAndPort.slice(colon + 1)), host.replace(/^\[|\]$/g, ''));
    await once(server, 'listening');
  } catch (error) {
    throw invalidInput({ place: key, cause: messageOf(error) });
  }
  return {
    address: `${host}:${(server.address() as AddressInfo).port}`,
    close: async () => {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
