// Helm opens any file that a values schema refers to, however indirectly, and quotes from it when the values do not
// fit. So it reads schemas from a mirror on loopback, in which every address leads back to the mirror. Helm still
// resolves the references and validates, and nothing is fetched that it does not ask for.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { invalidInput } from '../../../model/failure.js';
import { withoutLogin } from '../../../model/render/git-remote.js';
import type { Files } from '../../../source/pack/tree.js';
import { decodeLossy } from '../../../source/text.js';
import { isSelfContained, withOrigins } from './schema-addresses.js';
import { schemaFetcher } from './schema-fetch.js';

const SCHEMA = /^(charts\/[^/]+\/)*values\.schema\.json$/;
/** Where Helm takes the schema of each chart and subchart to be. */
const HOME = 'file:///values.schema.json';

/** Gives Helm's error with the addresses that the user knows, or throws the reason why Helm was denied a schema. */
export type Explain = (stderr: string) => string;

/** Lends the chart's files, with schemas that cannot lead Helm to a file of the worker's. */
export async function withSchemas<T>(
  files: Files,
  chart: string,
  allowed: readonly string[],
  use: (files: Files, explain: Explain) => Promise<T>,
): Promise<T> {
  const schemas = [...files]
    .filter(([key, bytes]) => SCHEMA.test(key) && bytes.length > 0)
    .map(([key, bytes]) => ({ key, ...schemaIn(bytes, `chart ${chart}: ${key}`) }))
    .filter(({ text }) => !isSelfContained(text));
  if (schemas.length === 0) return use(files, (stderr) => stderr);

  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const mirror = new Mirror(chart, (server.address() as AddressInfo).port, schemaFetcher(allowed));
    server.on('request', (request, response) => {
      void mirror.answer(request).then((text) => response.writeHead(text ? 200 : 404).end(text));
    });
    const pointers = schemas.map((schema) => [schema.key, mirror.pointerTo(schema)] as const);
    return await use(new Map([...files, ...pointers]), (stderr) => mirror.explain(stderr));
  } finally {
    server.close().closeAllConnections();
  }
}

interface Schema {
  place: string;
  text: string;
  /** Unless it is the chart's own. */
  url?: string;
}

function schemaIn(bytes: Uint8Array, place: string): Schema {
  const text = decodeLossy(bytes);
  try {
    JSON.parse(text);
  } catch {
    throw invalidInput({ place, cause: 'is not JSON' });
  }
  return { place, text };
}

/**
 * Each origin has a random user name at the mirror. A relative reference keeps that name, whatever its path, and
 * other users of the machine cannot guess it.
 */
class Mirror {
  private readonly users = new Map<string | Schema, string>();
  private readonly origins = new Map<string, { origin: string; namedBy: Schema }>();
  private readonly fetched = new Map<string, string>();
  private failure: unknown;

  constructor(
    private readonly chart: string,
    private readonly port: number,
    private readonly fetch: ReturnType<typeof schemaFetcher>,
  ) {}

  /** What Helm finds in the chart in place of this schema. */
  pointerTo(schema: Schema): Uint8Array {
    return Buffer.from(this.mirrored(schema, JSON.stringify({ $ref: HOME })));
  }

  async answer({ headers, url = '' }: IncomingMessage): Promise<string | undefined> {
    const [user = ''] = String(Buffer.from(headers.authorization?.split(' ')[1] ?? '', 'base64')).split(':');
    const known = this.origins.get(user);
    try {
      return known && (await this.read(known.origin + url, known.namedBy));
    } catch (error) {
      this.failure ??= error;
      return undefined;
    }
  }

  explain(stderr: string): string {
    if (this.failure) throw this.failure;
    return stderr.replace(/http:\/\/([\w-]+)@127\.0\.0\.1:\d+/g, (address, user: string) =>
      withoutLogin(this.origins.get(user)?.origin ?? address),
    );
  }

  private async read(url: string, namedBy: Schema): Promise<string> {
    if (url === HOME && !namedBy.url) return this.mirrored(namedBy);
    if (url.startsWith('file:')) {
      const cause = `refers to ${url}, which Helm would look for outside the chart`;
      throw invalidInput({ place: namedBy.place, cause, fix: 'put that schema under "$defs"' });
    }
    const place = `chart ${this.chart}: the schema ${withoutLogin(url)}`;
    const text =
      this.fetched.get(url) ?? this.mirrored({ ...schemaIn(await this.fetch(url, place), place), url });
    this.fetched.set(url, text);
    return text;
  }

  private mirrored(schema: Schema, text = schema.text): string {
    return withOrigins(text, schema.url, (origin) => {
      // Each schema has files of its own, so that HOME means itself, and a refusal can name it.
      const key = origin === 'file://' ? schema : origin;
      const user = this.users.get(key) ?? randomUUID();
      this.users.set(key, user);
      this.origins.set(user, { origin, namedBy: schema });
      return `http://${user}@127.0.0.1:${this.port}`;
    });
  }
}
