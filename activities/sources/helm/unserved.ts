// Helm 4 lets `lookup` reach a cluster only if that serves every kind of the render, which it cannot before the chart's
// CRDs are installed. So a post-renderer shows such objects to Helm as ConfigMaps, and they are changed back afterwards.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const PLUGIN = 'windlass-unserved';
const UNSERVED = /no matches for kind "([^"]+)" in version/g;

/** Helm has written each document out anew, so a top-level key starts a line, unless the document is in flow style. */
const DISGUISE = String.raw`
const kinds = process.argv.slice(2).join('|');
function disguised(document) {
  const [before, separator] = /^\{/m.test(document) ? ['(?<=[{,] *)', ', '] : ['^', '\n'];
  const key = (name, value = '') => new RegExp(before + '(?="?' + name + '"?:' + value + ')', 'm');
  const kind = key('kind', ' *["\']?(?:' + kinds + ')\\b');
  if (!kind.test(document)) return document;
  const shadow = (field) => field + separator + '${PLUGIN}.';
  return document.replace(kind, shadow('kind: ConfigMap')).replace(key('apiVersion'), shadow('apiVersion: v1'));
}
process.stdout.write(require('node:fs').readFileSync(0, 'utf8').split(/^(?=---$)/m).map(disguised).join(''));
`;

export function unservedKinds(stderr: string): string[] {
  return [...new Set([...stderr.matchAll(UNSERVED)].flatMap(([, kind]) => kind ?? []))];
}

/** Writes the post-renderer into `folder`, and gives what makes Helm use it. */
export async function disguising(
  folder: string,
  kinds: string[],
): Promise<{ flag: string; env: Record<string, string> }> {
  const plugins = join(folder, 'plugins');
  const script = join(plugins, PLUGIN, 'disguise.cjs');
  const manifest = {
    ...{ apiVersion: 'v1', type: 'postrenderer/v1', name: PLUGIN, version: '1.0.0', runtime: 'subprocess' },
    runtimeConfig: { platformCommand: [{ command: process.execPath, args: [script, ...kinds] }] },
  };
  await mkdir(join(plugins, PLUGIN), { recursive: true });
  await writeFile(script, DISGUISE);
  await writeFile(join(plugins, PLUGIN, 'plugin.yaml'), JSON.stringify(manifest));
  return { flag: `--post-renderer=${PLUGIN}`, env: { HELM_PLUGINS: plugins } };
}

export function undisguised(rendered: Buffer): Buffer {
  const added = new RegExp(`(?:kind: ConfigMap|apiVersion: v1)(?:\\n|, )${PLUGIN}\\.`, 'g');
  return Buffer.from(rendered.toString().replace(added, ''));
}
