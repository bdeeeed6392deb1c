import { grouped } from '../../../model/data/keyed.js';
import { at, isFields } from '../../../model/kubernetes/object.js';
import type { RenderedChart } from '../../../model/render/bundle.js';
import type { Piece } from '../../../model/render/items.js';
import { mergeValues } from '../../../model/render/values.js';
import { documentsIn } from '../../../source/documents/read.js';
import type { Files } from '../../../source/pack/tree.js';
import { piecesOf } from '../../render/pieces.js';
import type { ChartRelease, ClusterFacts, RenderContext, Renderer } from '../../render/renderer.js';
import { checkInMemory, withFiles } from '../../render/scratch.js';
import { manifestsAt } from '../manifests/render.js';
import { assembleChart } from './assemble.js';
import { CHART_FILE, type HelmSource } from './definition.js';
import { apisDefinedBy, asLatin1, isCrdFile, isTemplate, type Needs, needsOf } from './needs.js';
import { NOTES_TEMPLATE, notesIn, preludePath, withComingApis, withPrintableVersion } from './prelude.js';
import { type Explain, withSchemas } from './schemas.js';
import { type ChartFacts, helmTemplate } from './template.js';
import { valuesFor } from './values.js';

export const render: Renderer<HelmSource> = async (source, outer) => {
  const { release, options } = outer.job;
  const { name, namespace = release.namespace } = source;
  const context: RenderContext = { ...outer, reads: (key) => outer.reads(key, name) };
  const clusters = await context.clustersOf(name);
  if (clusters.length === 0) return [];
  const files = await assembleChart(source, context);
  for (const path of source.valuesFiles) context.reads(context.tree.resolve(path));
  const { values, own, integers } = await valuesFor(source, files, context);
  // A tenant's values come from its owner, and must not turn on "lookup" with the worker's rights.
  const needs = needsOf(files, context.job.placeholders ? own : values);
  const chart = { name, namespace, adopting: options.adopt };
  const variants = alike(
    await Promise.all(clusters.map((each) => factsFor(chart, needs, each))),
    needs.lookup,
  );

  const crds = [...(await manifestsAt(source.crds, context))];
  const parts: [Iterable<Piece>, Partial<Piece>][] = [[crds, { chartPart: 'crds' }]];
  const bundled = needs.apiVersions && !source.skipCrds ? [...files].filter(([key]) => isCrdFile(key)) : [];
  const ownApis = (others: Iterable<Piece>): string[] =>
    needs.apiVersions ? apisDefinedBy([...crds, ...others]) : [];
  const possible = ownApis(bundled.flatMap(([key, bytes]) => [...piecesOf(bytes, key)]));

  await withChart(laidOut(files, needs, possible.length > 0), name, context, async (folder, explain) => {
    if (integers.some(({ value }) => context.decryption.has(value)))
      await checkInMemory(folder, `chart ${name}: integers`, 'leave the encrypted keys out of "integers"');
    const call = {
      name,
      namespace,
      folder,
      explain,
      values,
      integers,
      usesLookup: needs.lookup,
      preludePath: preludePath(files),
    };
    for (const same of variants) {
      const [facts] = same;
      const notServed = (apis: string[]): string[] => apis.filter((api) => !facts.served?.includes(api));
      const template = async (coming: string[]): Promise<string> =>
        String(await helmTemplate(context, call, { ...facts, coming }));
      const assumed = notServed(possible);
      let output = await template(assumed);
      // Only Helm's output tells which subcharts are switched on, and so bring their CRDs.
      const brought = assumed.length > 0 ? notServed(ownApis(bundledIn(output, source))) : [];
      if (brought.length < assumed.length) output = await template(brought);

      const where = same.map(({ cluster }) => cluster);
      const known = { values, notes: notesIn(output), revision: facts.revision };
      context.rendered(
        {
          name,
          ...describe(files),
          ...known,
          namespace: namespace === release.namespace ? undefined : namespace,
        },
        where,
      );
      const renderedFor = variants.length > 1 ? where : undefined;
      parts.push([
        byTemplate(output, source),
        { renderedFor, upgrade: facts.upgrade || undefined, waits: source.wait },
      ]);
    }
  });
  parts.push([await manifestsAt(source.manifests, context), { chartPart: 'follows' }]);
  return (function* () {
    for (const [pieces, marks] of parts)
      for (const piece of pieces) yield { ...piece, ...marks, group: name, namespace };
  })();
};

async function factsFor(chart: ChartRelease, needs: Needs, cluster: ClusterFacts): Promise<ChartFacts> {
  const [upgrade, served] = await Promise.all([
    cluster.hasChart(chart),
    needs.apiVersions ? cluster.apiVersions() : undefined,
  ]);
  // A chart that joins a release is installed, and charts take revision 1 to mean that.
  const revision = needs.revision ? await (upgrade ? cluster.revisionOf(chart) : 1) : undefined;
  return { ...cluster, upgrade, served, revision };
}

/** Clusters that a chart cannot tell apart share one render, and with it any password that the chart invents. */
function alike(clusters: readonly ChartFacts[], apart: boolean): [ChartFacts, ...ChartFacts[]][] {
  const keyOf = ({ cluster, kubeVersion, upgrade, revision, served }: ChartFacts): string =>
    apart ? cluster : JSON.stringify([kubeVersion, upgrade, revision, served]);
  return [...grouped(clusters, keyOf).values()];
}

function laidOut(files: Files, needs: Needs, hasCrds: boolean): Files {
  const all = new Map(files);
  const corrected = (text: string): string =>
    withPrintableVersion(needs.lookup && hasCrds ? withComingApis(text) : text);
  for (const [key, bytes] of needs.apiVersions ? files : [])
    if (isTemplate(key)) all.set(key, Buffer.from(corrected(asLatin1(bytes)), 'latin1'));
  if (files.has('templates/NOTES.txt')) all.set(NOTES_TEMPLATE.path, Buffer.from(NOTES_TEMPLATE.text));
  return all;
}

function withChart(
  files: Files,
  name: string,
  { settings }: RenderContext,
  use: (folder: string, explain: Explain) => Promise<void>,
): Promise<void> {
  return withSchemas(files, name, settings.chartUrls, (safe, explain) =>
    withFiles(new Map([...safe].map(([key, bytes]) => [`chart/${key}`, bytes])), (folder) =>
      use(folder, explain),
    ),
  );
}

function describe(files: Files): Pick<RenderedChart, 'chart' | 'version' | 'appVersion' | 'defaults'> {
  const [description] = documentsIn(files.get(CHART_FILE));
  const field = (name: string): string => String(at(description, name) ?? '');
  const layers = documentsIn(files.get('values.yaml')).filter(isFields);
  return {
    chart: field('name'),
    version: field('version'),
    appVersion: field('appVersion') || undefined,
    defaults: layers.length > 0 ? mergeValues(...layers) : undefined,
  };
}

function bundledIn(output: string, source: HelmSource): Piece[] {
  return [...byTemplate(output, source)].filter(({ bundledCrd }) => bundledCrd);
}

/** Helm heads each document with the name of its template. */
function* byTemplate(output: string, { skipCrds }: HelmSource): Generator<Piece> {
  const [unheaded = '', ...rest] = output.split(/^---\n# Source: (.*)\n/m);
  yield* piecesOf(Buffer.from(unheaded), 'the output of helm');
  for (let at = 0; at < rest.length; at += 2) {
    const [template = '', text = ''] = rest.slice(at, at + 2);
    const bundledCrd = /^[^/]+(\/charts\/[^/]+)*\/crds\//.test(template);
    if (bundledCrd && skipCrds) continue;
    for (const piece of piecesOf(Buffer.from(text), `${template} (as rendered)`))
      yield bundledCrd ? { ...piece, chartPart: 'crds', bundledCrd } : { ...piece, chartPart: 'chart' };
  }
}
