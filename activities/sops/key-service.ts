// An encrypted file names its own keys, and sops would try each with whatever login the machine has: an instance role,
// say. So on a shared worker the sops that reads the file has no keys. It asks this service, which passes on to
// `sops keyservice` only the requests for keys that the worker's file lists.
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client, credentials, type handleUnaryCall, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { fromJSON, type MethodDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import { type MasterKey, mayUse, nameOfKey, type SopsKeys } from '../../model/render/sops-keys.js';
import type { ToolHost } from '../render/renderer.js';
import { networkEnv, runTool } from '../render/tool.js';

const RECONNECT_MS = 10;

const message = (fields: Record<string, string>, more = {}) => ({
  fields: {
    ...Object.fromEntries(Object.entries(fields).map(([name, type], at) => [name, { type, id: at + 1 }])),
    ...more,
  },
});

/** The fields in the order of their numbers in sops's protocol. What is not here, as an AWS profile, is not passed on. */
const MESSAGES = {
  Aws: message({ arn: 'string', role: 'string' }, { context: { keyType: 'string', type: 'string', id: 3 } }),
  Pgp: message({ fingerprint: 'string' }),
  Gcp: message({ resource: 'string' }),
  Azure: message({ vault: 'string', name: 'string', version: 'string' }),
  Vault: message({ address: 'string', engine: 'string', name: 'string' }),
  Age: message({ recipient: 'string' }),
  Key: message({ aws: 'Aws', pgp: 'Pgp', gcp: 'Gcp', azure: 'Azure', vault: 'Vault', age: 'Age' }),
  Request: message({ key: 'Key', ciphertext: 'bytes' }),
  Response: message({ plaintext: 'bytes' }),
  KeyService: { methods: { Decrypt: { requestType: 'Request', responseType: 'Response', comment: '' } } },
};
const SERVICE = fromJSON({ nested: MESSAGES }, { defaults: true }).KeyService as ServiceDefinition;
const DECRYPT = SERVICE.Decrypt as MethodDefinition<object, object>;

/** Lends the address of a key service that has only these keys. `folder` is private, and is its HOME. */
export async function withKeyService<T>(
  host: ToolHost,
  keys: SopsKeys,
  folder: string,
  use: (address: string) => Promise<T>,
): Promise<T> {
  const [front, back] = [join(folder, 'a'), join(folder, 'b')];
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, ...(host.signal ? [host.signal] : [])]);
  const options = { cwd: folder, env: loginFor(keys), fetches: true, serves: true };
  const holder = runTool(
    { ...host, signal },
    'sops',
    ['keyservice', '--net=unix', `--addr=${back}`],
    options,
  );
  const client = new Client(`unix:${back}`, credentials.createInsecure(), {
    'grpc.initial_reconnect_backoff_ms': RECONNECT_MS,
  });
  const Decrypt: handleUnaryCall<{ key: MasterKey }, object> = ({ request }, answer) => {
    if (!mayUse(keys, request.key)) {
      const details = `${nameOfKey(request.key)} is not among the worker's keys for this release`;
      return answer({ code: status.PERMISSION_DENIED, details });
    }
    const { path, requestSerialize, responseDeserialize } = DECRYPT;
    client.waitForReady(Infinity, (closed) =>
      closed
        ? answer(closed)
        : client.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, answer),
    );
  };
  const server = new Server();
  server.addService(SERVICE, { Decrypt });
  const ended = holder.then(({ stderr }): never => {
    throw new Error(`"sops keyservice" has ended: ${stderr}`);
  });
  const listening = promisify(server.bindAsync).call(
    server,
    `unix:${front}`,
    ServerCredentials.createInsecure(),
  );
  try {
    return await Promise.race([listening.then(() => use(`unix://${front}`)), ended]);
  } finally {
    done.abort();
    client.close();
    server.forceShutdown();
    await holder.catch(() => undefined);
  }
}

/** Never the variables by which sops would find further age keys. */
function loginFor({ env, ageKeyFile }: SopsKeys): Record<string, string> {
  const given = Object.entries(networkEnv(...env)).filter(([name]) => !/^(SOPS|XDG)_/i.test(name));
  return { ...Object.fromEntries(given), ...(ageKeyFile && { SOPS_AGE_KEY_FILE: ageKeyFile }) };
}
