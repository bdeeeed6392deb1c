import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { configMap } from './objects.js';
import { sandbox, scratchFolder } from './sandbox.js';
import { watchOutput } from './terminal.js';
import { windlass } from './windlass.js';

/** A folder with `app.json` and these manifests, a kubeconfig, and a home in which commands run embedded. */
export function laptop(files: Record<string, object[]> = {}, home?: string) {
  const manifests = Object.entries({ 'app.json': [configMap('app')], ...files });
  const cwd = scratchFolder(
    Object.fromEntries(manifests.map(([name, objects]) => [name, JSON.stringify(objects)])),
  );
  const env = {
    TEMPORAL_ADDRESS: '',
    WINDLASS_TASK_QUEUE: '',
    WINDLASS_HOME: home ?? join(cwd, 'home'),
    KUBECONFIG: join(cwd, 'kubeconfig'),
  };
  copyFileSync(sandbox().kubeconfig, env.KUBECONFIG);
  const run = (line: string, more = {}) => windlass(line.split(' '), { cwd, env: { ...env, ...more } });
  const json = async (line: string) => JSON.parse((await run(`${line} --json`)).stdout as string);

  return {
    ...{ env, run, json },
    /** The outcome of each run that `list` shows, by id. */
    listed: async (): Promise<Record<string, string>> =>
      Object.fromEntries((await json('list')).runs.map(({ id, outcome }: any) => [id, outcome])),
    async dev(flags = '') {
      const child = run(`dev ${flags}`.trim());
      const [printed] = await watchOutput(child)(/^(?=[^]*Ready)(?=[^]*Codec server +\S+\n)[^]*/);
      const field = (label: string) => new RegExp(`^${label}  +(\\S+)$`, 'm').exec(printed)?.[1] as string;
      return {
        ...{ address: field('Temporal'), uiUrl: field('Temporal UI'), httpUrl: field('Temporal HTTP') },
        pageLink: field('Page'),
        codecUrl: field('Codec server'),
        stop: () => (child.kill('SIGINT'), child),
      };
    },
  };
}
