import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect } from 'vitest';
import { freePort, LOOPBACK } from '../../embedded/process/ports.js';
import { findTool } from '../../embedded/tools/find.js';
import { eventually } from './eventually.js';
import { scratchFolder } from './sandbox.js';

export async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, LOOPBACK);
  await once(server, 'listening');
  const host = `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  return { host, url: `http://${host}`, close: () => server.close().closeAllConnections() };
}

/** A real Prometheus on loopback, which scrapes the series that a test sets. */
export async function startPrometheus() {
  const series = new Map<string, number>();
  const exporter = await serve((_, response) =>
    response
      .setHeader('content-type', 'text/plain; version=0.0.4')
      .end([...series].map(([name, value]) => `${name} ${value}\n`).join('')),
  );
  const job = { job_name: 'app', scrape_interval: '200ms', static_configs: [{ targets: [exporter.host] }] };
  const cwd = scratchFolder({ 'prometheus.yml': JSON.stringify({ scrape_configs: [job] }) });
  const host = `${LOOPBACK}:${await freePort()}`;
  const url = `http://${host}`;
  const server = spawn(await findTool('prometheus'), [`--web.listen-address=${host}`], {
    cwd,
    stdio: 'ignore',
  });
  const exited = once(server, 'exit');
  await eventually(async () => expect((await fetch(`${url}/-/ready`)).ok).toBe(true));
  return {
    url,
    /** Resolves once a query sees the value. */
    async set(name: string, value: number) {
      series.set(name, value);
      await eventually(async () => {
        const answer: any = await (
          await fetch(`${url}/api/v1/query?query=${encodeURIComponent(name)}`)
        ).json();
        expect(answer.data.result[0].value[1]).toBe(String(value));
      });
    },
    async stop() {
      server.kill('SIGKILL');
      exporter.close();
      await exited;
    },
  };
}
