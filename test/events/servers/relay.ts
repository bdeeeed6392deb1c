import { connect, createServer, type Socket } from 'node:net';
import { listen, LOOPBACK } from '../../../embedded/process/ports.js';

export type Relay = Awaited<ReturnType<typeof startRelay>>;

/** Stands before a port on loopback or a Unix socket. A test can take the server away from a worker, and still use it. */
export async function startRelay(server: number | string) {
  const sockets = new Set<Socket>();
  let isCut = false;
  const relay = createServer({ noDelay: true }, (near) => {
    if (isCut) return void near.destroy();
    const far =
      typeof server === 'string' ? connect(server) : connect({ port: server, host: LOOPBACK, noDelay: true });
    for (const [from, to] of [[near, far] as const, [far, near] as const]) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => (sockets.delete(from), to.destroy()));
      from.pipe(to);
    }
  }).unref();
  return {
    port: await listen(relay),
    cut() {
      isCut = true;
      for (const socket of sockets) socket.destroy();
    },
    mend: () => void (isCut = false),
  };
}
