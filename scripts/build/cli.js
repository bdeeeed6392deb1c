import { build } from 'esbuild';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { plugins } from './cli-plugins.js';

const target = 'dist/cli/bundle.cjs';

/** Bundles the CLI as one function, which cli/windlass.ts compiles and calls. */
export async function buildCli() {
  const { outputFiles } = await build({
    stdin: { contents: `import { main } from './cli/main.ts'; main();`, resolveDir: '.' },
    bundle: true,
    write: false,
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: 'none',
    define: {
      'import.meta.url': 'launcherUrl',
      WINDLASS_VERSION: JSON.stringify(JSON.parse(readFileSync('package.json', 'utf8')).version),
    },
    plugins,
    // These are large and seldom used. Even unused, they would be read at every start.
    external: ['sshpk', '@grpc/proto-loader', '@temporalio/envconfig'],
    logLevel: 'warning',
  });
  const code = outputFiles[0].text
    .replace(/(?<![\w.])import\(/g, 'importModule(')
    // The launcher reads Latin-1, which is fastest; esbuild leaves other characters in regular expressions.
    .replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const digest = createHash('sha256').update(code).digest('hex').slice(0, 16);
  const bundle = `// ${digest}\n(function (require, importModule, launcherUrl) {${code}\n})`;

  chmodSync('dist/cli/windlass.js', 0o755);
  if (existsSync(target) && readFileSync(target, 'latin1') === bundle) return;
  writeFileSync(`${target}.partial`, bundle);
  renameSync(`${target}.partial`, target);
  rmSync('dist/cli/cache', { recursive: true, force: true });
}
