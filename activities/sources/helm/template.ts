import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { jsonAsYaml } from '../../../model/data/json.js';
import { WindlassError } from '../../../model/failure.js';
import type { Fields } from '../../../model/kubernetes/object.js';
import type { Assignment } from '../../../model/render/values.js';
import { launchTool } from '../../render/launcher.js';
import type { ClusterFacts, RenderContext, ToolResult } from '../../render/renderer.js';
import { isTransient, toolError } from '../../render/tool-error.js';
import { networkEnv, runTool } from '../../render/tool.js';
import { apiFlags, prelude } from './prelude.js';
import type { Explain } from './schemas.js';
import { disguising, undisguised, unservedKinds } from './unserved.js';

/**
 * Helm spends a third of a small render on loading the translations of kubectl's help, which it never prints. This
 * locale has next to none, and nothing else in Helm depends on the locale.
 */
const FEW_TRANSLATIONS = { LC_ALL: '', LANG: 'ko_KR.UTF-8' };

export interface ChartCall {
  name: string;
  namespace: string;
  /** Holds the chart, in its subfolder `chart`. */
  folder: string;
  explain: Explain;
  values: Fields;
  integers: Assignment[];
  usesLookup: boolean;
  /** The path, in the chart, of a template that Helm renders before all others. */
  preludePath: string;
}

/** What a chart is told of one cluster. What the chart does not read is left out. */
export interface ChartFacts extends Pick<ClusterFacts, 'cluster' | 'kubeVersion' | 'access'> {
  upgrade: boolean;
  revision?: number;
  served?: string[];
  /** What its own CRDs are about to add. */
  coming?: string[];
}

/** Runs `helm template` for one cluster. Values go in through standard input, and never onto the disk. */
export async function helmTemplate(
  context: RenderContext,
  call: ChartCall,
  facts: ChartFacts,
): Promise<Buffer> {
  const { name, folder } = call;
  const place = `chart ${name}`;
  const text = prelude({ ...facts, integers: call.integers });
  const path = join(folder, 'chart', call.preludePath);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text);
  const helm = (flags: string[] = [], env?: Record<string, string>): Promise<ToolResult> => {
    const args = [
      ...['template', name, './chart', `--namespace=${call.namespace}`, '--include-crds', '--values=-'],
      ...(facts.kubeVersion ? [`--kube-version=${facts.kubeVersion}`] : []),
      ...apiFlags(facts),
      ...(facts.upgrade ? ['--is-upgrade'] : []),
      ...flags,
    ];
    const input = jsonAsYaml(JSON.stringify(call.values));
    // A worker's templates are rendered all day, once for each tenant.
    return (context.job.placeholders ? launchTool : runTool)(context, 'helm', args, {
      cwd: folder,
      input,
      env,
    });
  };
  const failure = (stderr: string): WindlassError =>
    toolError(
      context,
      place,
      call
        .explain(stderr)
        .replace(/^Error: /m, '')
        .replace(/\s*Use --debug flag.*/, ''),
      call.values,
    );

  const kubeconfig = call.usesLookup ? await facts.access() : undefined;
  if (kubeconfig) {
    const file = join(folder, 'kubeconfig');
    await writeFile(file, kubeconfig, { mode: 0o600 });
    const env = {
      ...networkEnv(),
      KUBECACHEDIR: join(folder, 'cache'),
    };
    const flags = [
      '--dry-run=server',
      '--take-ownership',
      '--disable-openapi-validation',
      `--kubeconfig=${file}`,
    ];
    let result = await helm(flags, env);
    const unserved = result.ok ? [] : unservedKinds(result.stderr);
    if (unserved.length > 0) {
      const plugin = await disguising(folder, unserved);
      result = await helm([...flags, plugin.flag], { ...env, ...plugin.env });
    }
    const { ok, stdout, stderr } = result;
    if (ok) return unserved.length > 0 ? undisguised(stdout) : stdout;
    if (isTransient(stderr) && /cluster unreachable|reachability|dial tcp|Get "https?:/.test(stderr)) {
      throw new WindlassError('Unreachable', failure(stderr).message);
    }
    throw failure(stderr);
  }
  if (call.usesLookup) {
    context.warn(
      place,
      'uses "lookup", which finds nothing without a cluster',
      'run "windlass plan" to see what a deploy would change',
    );
  }
  const { ok, stdout, stderr } = await helm([], FEW_TRANSLATIONS);
  if (!ok) throw failure(stderr);
  return stdout;
}
