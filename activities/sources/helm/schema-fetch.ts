import { unescape } from 'node:querystring';
import { invalidInput, messageOf, WindlassError } from '../../../model/failure.js';
import { at } from '../../../model/kubernetes/object.js';
import { checkChartUrl } from '../../../model/render/chart-url.js';
import { request } from '../../../network/fetch.js';

const MOST_SCHEMAS = 500;
const MOST_MIB = 64;
/** Helm gives up on a schema after 15. */
const SECONDS = 14;
const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 10;

/** Each hop of a redirect must be allowed too. A login goes along only within its origin. */
async function get(url: URL, allowed: readonly string[], signal: AbortSignal, hops = 0): Promise<Response> {
  const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString('base64');
  const headers = url.username ? { authorization: `Basic ${login}` } : undefined;
  const bare = Object.assign(new URL(url), { username: '', password: '' });
  checkChartUrl(bare.href, allowed);
  const response = await request(bare, { headers, signal, tunnel: false, redirect: 'manual' });
  const location = REDIRECTS.includes(response.status) && response.headers.get('location');
  if (!location || hops === MOST_REDIRECTS) return response;
  await response.body?.cancel();
  const next = new URL(location, url);
  if (!/^https?:$/.test(next.protocol)) return response;
  if (next.origin === url.origin) Object.assign(next, { username: url.username, password: url.password });
  return get(next, allowed, signal, hops + 1);
}

/** Fetches the schemas that one chart names by URL, which share the limits. */
export function schemaFetcher(
  allowed: readonly string[],
): (url: string, place: string) => Promise<Uint8Array> {
  const room = { schemas: MOST_SCHEMAS, bytes: MOST_MIB * 2 ** 20 };
  const tooMuch = (place: string): WindlassError =>
    invalidInput({
      place,
      cause: `passes the limit of ${MOST_SCHEMAS} fetched schemas, or ${MOST_MIB} MiB of them, for one chart`,
      fix: 'put what the chart needs of them under "$defs"',
    });

  async function download(address: string, place: string): Promise<Uint8Array> {
    if (!URL.canParse(address)) throw invalidInput({ place, cause: 'is not a valid URL' });
    if (--room.schemas < 0) throw tooMuch(place);
    const { status, body } = await get(new URL(address), allowed, AbortSignal.timeout(SECONDS * 1000));
    if (status === 429 || status >= 500) throw new Error(`the server answered ${status}`);
    if (status !== 200) {
      const cause = `cannot be fetched: the server answered ${status}`;
      throw invalidInput({ place, cause, fix: 'correct the reference, or put that schema under "$defs"' });
    }
    const chunks: Uint8Array[] = [];
    for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
      if ((room.bytes -= chunk.length) < 0) throw tooMuch(place);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  return (url, place) =>
    download(url, place).catch((error: unknown) => {
      if (error instanceof WindlassError) throw error;
      const cause = messageOf(at(error, 'cause') ?? error);
      throw new WindlassError('Unreachable', `${place}: cannot be fetched: ${cause}`);
    });
}
