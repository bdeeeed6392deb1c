// The process that owns the embedded Temporal server. Each command that uses the server holds a connection to the
// keeper. The system closes it however the command ends, so even after `kill -9` the last one out stops the server.
import { writeFileSync } from 'node:fs';
import { type Socket, createServer } from 'node:net';
import { join } from 'node:path';
import { reportStart } from '../process/background.js';
import { endRecorded } from '../process/pids.js';
import { listen } from '../process/ports.js';
import { type TemporalServerOptions, temporalServer } from './server.js';

await reportStart(async (options: TemporalServerOptions) => {
  // A keeper that was killed has left its server behind, on the same database.
  await endRecorded(options.folder, 'temporal');
  const { daemon, addresses } = await temporalServer(options);

  const members = new Set<Socket | 'starter'>(['starter']);
  let closing = false;
  const close = (): void => {
    closing = true;
    void daemon.stop().then(() => process.exit());
  };
  const leave = (member: Socket | 'starter'): void => {
    members.delete(member);
    // The last member's connection closes only with this process, which tells it that the server is gone.
    if (members.size === 0) close();
    else if (member !== 'starter') member.destroy();
  };
  process.once('disconnect', () => leave('starter')).once('SIGTERM', close);
  if (!process.connected) process.exit();

  await daemon.start();
  void daemon.exited.then(close);
  const door = createServer({ allowHalfOpen: true }, (member) => {
    if (closing) return void member.destroy();
    members.add(member);
    member.on('error', () => leave(member)).on('end', () => leave(member));
    member.resume().write(`${JSON.stringify(addresses)}\n`);
  });
  writeFileSync(join(options.folder, 'keeper.port'), String(await listen(door)));
  return true;
});
