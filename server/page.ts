// Serves what the build has made of web/. None of it is private: the page asks the API for all that it shows.
import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import type { Api } from './services.js';

const BUILT = new URL('../web/', import.meta.url);
const SECTIONS = ['runs', 'releases', 'tenants', 'rolls'];
const TYPES: Record<string, string> = {
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};
const HIDDEN = { schema: { hide: true } };

export async function pageRoutes(api: Api): Promise<void> {
  const html = await readFile(new URL('index.html', BUILT));
  for (const path of ['/', ...SECTIONS.flatMap((name) => [`/${name}`, `/${name}/*`])])
    api.get(path, HIDDEN, (_, reply) => reply.type('text/html; charset=utf-8').send(html));

  // An asset is named for its content, so a browser never has to ask for it again.
  for (const name of await readdir(new URL('assets', BUILT))) {
    const content = await readFile(new URL(`assets/${name}`, BUILT));
    const headers = {
      'content-type': `${TYPES[extname(name)]}; charset=utf-8`,
      'cache-control': 'public, max-age=31536000, immutable',
    };
    api.get(`/assets/${name}`, HIDDEN, (_, reply) => reply.headers(headers).send(content));
  }
}
