import { readFile } from 'node:fs/promises';
import { invalidInput, messageOf, WindlassError } from '../../model/failure.js';
import { type Endpoint, endpointFor, type VerifySettings } from '../../model/gates/endpoints.js';
import type { HttpAnswer } from '../../model/gates/readings.js';
import { request } from '../../network/fetch.js';
import { decodeText } from '../../source/text.js';

const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 5;
const MOST_BYTES = 4 * 2 ** 20;

/** What the worker's file says to send to an address. Files are read at each use, so that they can be rotated. */
export async function accessTo(
  settings: VerifySettings,
  url: URL,
): Promise<{ headers: Record<string, string>; ca?: string }> {
  const endpoint = endpointFor(settings, url);
  if (!endpoint) {
    const fix = "add it to verify.endpoints in the worker's configuration";
    throw new WindlassError(
      'PolicyDenied',
      `the worker may not contact ${url.origin}${url.pathname}: ${fix}`,
    );
  }
  const authorization = await authorizationOf(endpoint);
  return {
    headers: { ...endpoint.headers, ...(authorization && { authorization }) },
    ca: endpoint.caFile && (await contentOf(endpoint.caFile)),
  };
}

/** Each hop of a redirect must be listed too, and gets only its own credentials. */
export async function get(
  settings: VerifySettings,
  first: URL,
  { signal, follow = true, read = true }: { signal: AbortSignal; follow?: boolean; read?: boolean },
): Promise<HttpAnswer> {
  for (let url = first, hops = 0; hops <= MOST_REDIRECTS; hops++) {
    const response = await request(url, { ...(await accessTo(settings, url)), signal, redirect: 'manual' });
    const location = follow && REDIRECTS.includes(response.status) && response.headers.get('location');
    if (read && !location) return { status: response.status, body: await bodyOf(response) };
    await response.body?.cancel();
    if (!location) return { status: response.status, body: '' };
    url = new URL(location, url);
  }
  throw new WindlassError('Refused', `redirects more than ${MOST_REDIRECTS} times`);
}

async function bodyOf({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > MOST_BYTES)
      throw new WindlassError('Refused', `answered with more than ${MOST_BYTES / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

async function authorizationOf({ tokenFile, basicAuth }: Endpoint): Promise<string | undefined> {
  if (tokenFile) return `Bearer ${await contentOf(tokenFile)}`;
  const login = basicAuth && `${basicAuth.username}:${await contentOf(basicAuth.passwordFile)}`;
  return login && `Basic ${Buffer.from(login).toString('base64')}`;
}

function contentOf(path: string): Promise<string> {
  return readFile(path)
    .then((bytes) => decodeText(bytes).trim())
    .catch((error: unknown) => {
      throw invalidInput({ place: 'verify.endpoints', cause: messageOf(error) });
    });
}
