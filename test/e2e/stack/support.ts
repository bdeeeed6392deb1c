import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { refTo } from '../../../model/kubernetes/object.js';
import { kube, scratchFolder, uniqueName } from '../../support/sandbox.js';
import { clientFor, windlass } from '../../support/windlass.js';

export const yaml = (...objects: object[]) => objects.map((object) => JSON.stringify(object)).join('\n---\n');

/** A release whose objects are in NAME.yaml. */
export const plain = (name: string, more: object = {}) => ({
  name,
  sources: [{ manifests: [`${name}.yaml`] }],
  ...more,
});

/** A release of the chart in the folder NAME, and that chart's files. */
export const charted = (name: string, more: object = {}) => ({
  name,
  sources: [{ helm: { name, chart: name } }],
  ...more,
});
export const chart = (name: string, template: string) => ({
  [`${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
  [`${name}/templates/all.yaml`]: template,
});

/** A stack in a folder and a namespace of its own. */
export function newStack(
  releases: object[],
  files: Record<string, string>,
  more: object = {},
  namespace = uniqueName('stack'),
) {
  const text = (listed: object[]) =>
    JSON.stringify(
      {
        version: 1,
        name: 'platform',
        namespace,
        failureGrace: '1s',
        settle: '0s',
        releases: listed,
        ...more,
      },
      null,
      1,
    );
  const cwd = scratchFolder({ ...files, 'windlass.yaml': text(releases) });
  const write = (name: string, content: string) => writeFileSync(join(cwd, name), content);
  const cli = (...args: string[]) => windlass(args, { cwd });
  return {
    ...{ namespace, cwd, write, cli },
    list: (listed: object[]) => write('windlass.yaml', text(listed)),
    json: async (...args: string[]) => JSON.parse((await cli(...args, '--json')).stdout),
    start: async (options: object = {}) => (await clientFor()).deploy({ cwd, ...options }),
    get: async (
      kind: string,
      name: string,
      where: { namespace?: string; context?: string } = {},
    ): Promise<any> =>
      (await kube(where.context)).get(
        refTo(kind === 'Deployment' ? 'apps/v1' : 'v1', kind, name, where.namespace ?? namespace),
      ),
  };
}

export const outcomes = ({ releases }: any) =>
  Object.fromEntries(releases.map(({ name, outcome }: any) => [name, outcome]));
