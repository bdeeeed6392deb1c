import type { Client } from '@temporalio/client';
import { spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { serverConfig } from '../../model/settings/server.js';
import { openServerKeys } from '../../server/keys.js';
import { createKeyFile } from '../../store/key-file.js';
import { eventually } from './eventually.js';
import { scratchFolder } from './sandbox.js';
import { CLI, cliEnvironment, linkFor } from './windlass.js';
import { sharedWorker, type WorkerAddress } from './worker.js';

export interface HttpAnswer {
  status: number;
  /** Parsed, if it is JSON. */
  body: any;
  headers: Headers;
}

export interface TestCaller {
  send(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<HttpAnswer>;
  get(path: string): Promise<HttpAnswer>;
  post(path: string, body?: unknown): Promise<HttpAnswer>;
  /** Reads a run until it has ended or waits for approval, or until its status fits. */
  until(id: string, fits?: (status: any) => unknown): Promise<any>;
}

export interface TestServer {
  url: string;
  /** The bearer of each name. */
  tokens: Record<string, string>;
  /** One of `tokens`, or else any bearer. Without a name, nobody. */
  as(name?: string): TestCaller;
  logs(): string;
  /** SIGKILL. */
  kill(): Promise<void>;
  /** SIGTERM. Resolves to the exit code. */
  stop(): Promise<number | null>;
}

export interface TestServerOptions {
  worker?: Pick<WorkerAddress, 'env'>;
  /** More keys under `server`. Its tokens and grants are added to those below. */
  server?: Record<string, any>;
  /** The grants of each token, less their `to`. */
  tokens?: Record<string, object[]>;
  /** Files beside the configuration. */
  files?: Record<string, string>;
}

const SALT = randomBytes(8).toString('hex');

/** The same for all servers of a test file. */
export const bearerOf = (name: string): string => `${name}-${SALT}`;
export const sha256Of = (text: string): string => createHash('sha256').update(text).digest('hex');

/** A key file for servers, and the key that a worker's `policy.servers` names for it. */
export async function newServerKey(): Promise<{ keyFile: string; publicKey: string }> {
  const keyFile = join(scratchFolder(), 'keys.json');
  await createKeyFile(keyFile);
  const { publicKeys } = await openServerKeys(
    serverConfig.parse({ version: 1, server: { keyFile } }).server,
    {},
  );
  return { keyFile, publicKey: publicKeys.current };
}

export function callerAt(url: string, bearer?: string): TestCaller {
  const send: TestCaller['send'] = async (method, path, body, more = {}) => {
    const isBytes = body instanceof Uint8Array;
    const answer = await fetch(url + path, {
      method,
      redirect: 'manual',
      body: isBytes || typeof body === 'string' ? (body as BodyInit) : JSON.stringify(body),
      headers: {
        ...(bearer && { authorization: `Bearer ${bearer}` }),
        ...(body !== undefined && {
          'content-type': isBytes ? 'application/octet-stream' : 'application/json',
        }),
        ...more,
      },
    });
    const { status, headers } = answer;
    return {
      status,
      headers,
      body: await (/json/.test(headers.get('content-type') ?? '') ? answer.json() : answer.text()),
    };
  };
  return {
    send,
    get: (path) => send('GET', path),
    post: (path, body) => send('POST', path, body),
    until: (id, fits = ({ outcome }) => outcome !== 'running') =>
      eventually(async () => {
        const { status, body } = await send('GET', `/v1/runs/${encodeURIComponent(id)}`);
        if (status !== 200 || !fits(body)) throw new Error(`${status}: ${JSON.stringify(body)}`);
        return body;
      }),
  };
}

/** `windlass serve` from dist/, on a free port. Rejects with its output if it does not start. */
export async function startTestServer(options: TestServerOptions = {}): Promise<TestServer> {
  const { worker = sharedWorker(), server = {}, tokens = {}, files } = options;
  const names = Object.keys(tokens);
  const settings = {
    listen: '127.0.0.1:0',
    ...server,
    tokens: [...names.map((name) => ({ name, sha256: sha256Of(bearerOf(name)) })), ...(server.tokens ?? [])],
    grants: [
      ...names.flatMap((name) => tokens[name]!.map((grant) => ({ to: [`token:${name}`], ...grant }))),
      ...(server.grants ?? []),
    ],
  };
  const folder = scratchFolder({
    ...files,
    'server.yaml': JSON.stringify({ version: 1, server: settings }, null, 2),
  });
  const logFile = join(folder, 'server.log');
  const output = openSync(logFile, 'a');
  const child = spawn(process.execPath, [CLI, 'serve', '--config', join(folder, 'server.yaml')], {
    env: { ...process.env, ...cliEnvironment({ worker }), KUBECONFIG: join(folder, 'none') },
    // The channel closes when this process dies, and the server then stops.
    stdio: ['ignore', output, output, 'ipc'],
  });
  closeSync(output);
  const exited = once(child, 'close').then(([code]) => code as number | null);
  const logs = () => readFileSync(logFile, 'utf8');
  const address = await eventually(() => {
    const found = /"address":"(.*?)".*"server started"/.exec(logs())?.[1];
    if (!found && child.exitCode === null) throw new Error(`the server did not start:\n${logs()}`);
    return found;
  });
  if (!address) throw new Error(`the server did not start (exit code ${await exited}):\n${logs()}`);
  const url = `http://${address}`;
  return {
    url,
    logs,
    tokens: Object.fromEntries(names.map((name) => [name, bearerOf(name)])),
    as: (name) => callerAt(url, name && names.includes(name) ? bearerOf(name) : name),
    kill: async () => void (child.kill('SIGKILL'), await exited),
    stop: () => (child.kill('SIGTERM'), exited),
  };
}

/** Every payload of a workflow's history. */
export async function historyText(id: string, runId?: string, client?: Client): Promise<string> {
  const temporal = client ?? (await linkFor()).temporal;
  const { events } = await temporal.workflow.getHandle(id, runId).fetchHistory();
  const texts: string[] = [];
  const collect = (value: unknown): void => {
    if (value instanceof Uint8Array) texts.push(Buffer.from(value).toString());
    else if (typeof value === 'object' && value) Object.values(value).forEach(collect);
  };
  collect(events);
  return texts.join('\n');
}
