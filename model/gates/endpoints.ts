import * as z from 'zod';
import { matchesGlob } from '../text/patterns.js';

const ADDRESS = /^(https?):\/\/(\[[0-9a-f:]+\]|[\w.*-]+)(?::(\d+|\*))?(\/[^?#\s]*)?$/i;
const DEFAULT_PORTS: Record<string, string> = { http: '80', https: '443' };

const text = z.string().min(1);
const address = z
  .string()
  .refine((given) => given === '*' || ADDRESS.test(given), 'expected a URL such as http://prometheus:9090')
  .describe('Covers the paths below it. In the host or as the port, "*" matches any text.');

const endpoint = z
  .strictObject({
    url: address,
    tokenFile: text.optional().describe('Holds a bearer token.'),
    basicAuth: z.strictObject({ username: text, passwordFile: text }).optional(),
    headers: z
      .record(z.string().regex(/^[\w-]+$/), z.string())
      .optional()
      .describe('Such as X-Scope-OrgID.'),
    caFile: text.optional().describe('The only authorities to trust for it.'),
  })
  .refine(({ tokenFile, basicAuth }) => !(tokenFile && basicAuth), 'give either "tokenFile" or "basicAuth"');
export type Endpoint = z.infer<typeof endpoint>;

/** What a worker lets checks contact. */
export const verifySettings = z
  .strictObject({
    endpoints: z
      .array(z.union([address.transform((url): Endpoint => ({ url })), endpoint]))
      .default([])
      .describe('The only addresses that are contacted. The first match gives the credentials.'),
  })
  .prefault({});
export type VerifySettings = z.infer<typeof verifySettings>;

/** On the user's own machine, a check can contact nothing that the user could not. */
export const EMBEDDED_VERIFY_SETTINGS: VerifySettings = { endpoints: [{ url: '*' }] };

export function endpointFor({ endpoints }: VerifySettings, url: URL): Endpoint | undefined {
  const scheme = url.protocol.slice(0, -1);
  if (!Object.hasOwn(DEFAULT_PORTS, scheme) || url.username || url.password) return undefined;
  return endpoints.find(({ url: pattern }) => {
    const [, wanted = '', host = '', port = DEFAULT_PORTS[scheme], path = ''] = ADDRESS.exec(pattern) ?? [];
    return (
      pattern === '*' ||
      (wanted.toLowerCase() === scheme &&
        matchesGlob(host.toLowerCase(), url.hostname) &&
        (port === '*' || port === (url.port || DEFAULT_PORTS[scheme])) &&
        isBelow(path.replace(/\/$/, ''), url.pathname))
    );
  });
}

/** A server may decode a slash, or drop a parameter, and so find a ".." that the URL's parser did not. */
function isBelow(prefix: string, path: string): boolean {
  return (
    prefix === '' || (`${path}/`.startsWith(`${prefix}/`) && !/%2f|%5c|;/i.test(path.slice(prefix.length)))
  );
}
