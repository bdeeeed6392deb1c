import { build } from 'esbuild';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';

const outdir = 'dist/cli';
const SERVER_SIDE = /^(worker|server|activities|sandbox|embedded\/(tools|temporal))\//;

/** The worker has native code and finds files beside its modules, so the CLI imports it as it is, when it needs it. */
const serverSideStaysOut = {
  name: 'server-side-stays-out',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ path, resolveDir, kind }) => {
      const file = relative('.', resolve(resolveDir, path));
      return kind === 'dynamic-import' && SERVER_SIDE.test(file)
        ? { path: `../${file}`, external: true }
        : undefined;
    });
  },
};

/** Bundles the CLI, in chunks that each command loads as it needs them. Node loads separate modules far more slowly. */
export async function buildCli() {
  const { metafile } = await build({
    entryPoints: ['cli/windlass.ts'],
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    // Names stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: 'none',
    // Bundled CommonJS packages require Node's own modules.
    banner: { js: `const require = process.getBuiltinModule('module').createRequire(import.meta.url);` },
    define: { WINDLASS_VERSION: JSON.stringify(JSON.parse(readFileSync('package.json', 'utf8')).version) },
    plugins: [serverSideStaysOut],
    // These are large and seldom used.
    external: ['@aws-sdk/*', 'proxy-agent', 'undici', 'sshpk', '@grpc/proto-loader', '@temporalio/envconfig'],
    metafile: true,
    logLevel: 'warning',
  });
  for (const file of readdirSync(outdir).map((name) => join(outdir, name))) {
    if (!(file in metafile.outputs)) rmSync(file, { recursive: true });
  }
}
