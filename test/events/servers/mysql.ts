import { join } from 'node:path';
import { execa } from 'execa';
import { freePort, LOOPBACK } from '../../../embedded/process/ports.js';
import { scratchFolder } from '../../support/sandbox.js';
import { tlsFile } from './brokers.js';
import { startServer } from './process.js';

/** A MySQL on loopback, in a zone that is not UTC. It offers TLS, and its `root` has no password. */
export async function startMySql(mysqld: string) {
  const [folder, port] = [scratchFolder(), await freePort()];
  const flags = [
    ...['--no-defaults', `--datadir=${join(folder, 'data')}`, '--skip-log-bin', '--auto-generate-certs=off'],
    ...['--performance-schema=off', '--innodb-redo-log-capacity=8M', '--innodb-flush-method=nosync'],
    ...(process.getuid?.() === 0 ? ['--user=root'] : []),
  ];
  await execa(mysqld, [...flags, '--initialize-insecure']);
  const serving = [
    ...[`--bind-address=${LOOPBACK}`, `--port=${port}`, '--socket=socket', '--mysqlx=off'],
    ...[`--ssl-cert=${tlsFile('tls.crt')}`, `--ssl-key=${tlsFile('tls.key')}`, '--default-time-zone=+05:30'],
  ];
  return { port, stop: await startServer([mysqld, ...flags, ...serving], folder, /ready for connections/) };
}
