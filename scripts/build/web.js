import { build } from 'esbuild';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, parse } from 'node:path';

const outdir = 'dist/web/assets';

/** The page may use the model's pure functions, but its schemas would make it several times as large. */
const withoutSchemas = {
  name: 'without-schemas',
  setup(bundler) {
    bundler.onResolve({ filter: /^zod$/ }, () => ({
      errors: [{ text: 'the page may import only types from a module that has schemas' }],
    }));
  },
};

/** Bundles the page. Each asset is named for its content, so that browsers may keep it for ever. */
export async function buildWeb() {
  const { metafile } = await build({
    entryPoints: ['web/main.tsx', 'web/styles/page.css', 'web/icon.svg'],
    entryNames: '[name]-[hash]',
    outdir,
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome111', 'firefox115', 'safari16.4'],
    assetNames: '[name]-[hash]',
    loader: { '.svg': 'copy' },
    plugins: [withoutSchemas],
    metafile: true,
    logLevel: 'warning',
  });
  let html = readFileSync('web/index.html', 'utf8');
  for (const file of Object.keys(metafile.outputs)) {
    const { name, ext } = parse(file);
    html = html.replace(`/assets/${name.replace(/-\w+$/, '')}${ext}`, `/assets/${basename(file)}`);
  }
  writeFileSync('dist/web/index.html', html);
  for (const file of readdirSync(outdir).map((name) => join(outdir, name))) {
    if (!(file in metafile.outputs)) rmSync(file);
  }
}
