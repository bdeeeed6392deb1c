// RocketMQ's older protocol, for which Node has no client. A frame is its length, its header's length, the header in
// JSON, and a body.
import { createHmac } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import net from 'node:net';
import tls from 'node:tls';
import type { SessionCredentials } from 'rocketmq-client-nodejs';
import { secureContext } from '../../../network/trust.js';
import { REQUEST_TIMEOUT_MS } from '../source.js';

const LARGEST_FRAME = 2 ** 24;

export interface RemotingAccess {
  endpoint: string;
  tls: boolean;
  keys?: SessionCredentials;
}

export interface RemotingAnswer {
  code: number;
  remark?: string;
  body: Buffer;
}

/** One request, on a connection of its own. */
export async function ask(
  access: RemotingAccess,
  code: number,
  fields: Record<string, string>,
): Promise<RemotingAnswer> {
  const socket = await connect(access);
  socket.setTimeout(REQUEST_TIMEOUT_MS, () => socket.destroy(new Error('it did not answer in time')));
  socket.write(frameOf({ code, language: 'OTHER', opaque: 1, extFields: signed(fields, access.keys) }));
  let bytes = Buffer.alloc(0);
  for await (const chunk of socket as AsyncIterable<Buffer>) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length < 8) continue;
    const [end, bodyStart] = [4 + bytes.readUInt32BE(0), 8 + bytes.readUInt32BE(4)];
    if (end > LARGEST_FRAME || bodyStart > end) break;
    if (bytes.length < end) continue;
    const header = JSON.parse(bytes.toString('utf8', 8, bodyStart)) as Omit<RemotingAnswer, 'body'>;
    return { ...header, body: bytes.subarray(bodyStart, end) };
  }
  throw new Error('it does not speak the remoting protocol');
}

async function connect(access: RemotingAccess): Promise<net.Socket> {
  const [host = '', port] = access.endpoint.split(':');
  const address = { host, port: Number(port) };
  if (!access.tls) return net.connect(address);
  const roots = process.env.GRPC_DEFAULT_SSL_ROOTS_FILE_PATH;
  const ca = roots ? await readFile(roots, 'utf8') : undefined;
  const servername = net.isIP(host) ? undefined : host;
  return tls.connect({ ...address, servername, secureContext: secureContext({ ca }) });
}

function frameOf(header: object): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  const lengths = Buffer.alloc(8);
  lengths.writeUInt32BE(4 + json.length, 0);
  lengths.writeUInt32BE(json.length, 4);
  return Buffer.concat([lengths, json]);
}

/** The signature covers the values, in the order of their names. */
function signed(fields: Record<string, string>, keys?: SessionCredentials): Record<string, string> {
  if (!keys) return fields;
  const all: Record<string, string> = { ...fields, AccessKey: keys.accessKey };
  const values = Object.keys(all)
    .sort()
    .map((name) => all[name]);
  return {
    ...all,
    Signature: createHmac('sha1', keys.accessSecret).update(values.join('')).digest('base64'),
  };
}
