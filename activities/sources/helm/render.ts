import { grouped } from '../../../model/data/keyed.js';
import { at } from '../../../model/kubernetes/object.js';
import type { RenderedChart } from '../../../model/render/bundle.js';
import type { Piece } from '../../../model/render/items.js';
import { documentsIn } from '../../../source/documents/read.js';
import type { Files } from '../../../source/pack/tree.js';
import { piecesOf } from '../../render/pieces.js';
import type { ChartFacts, RenderContext, Renderer } from '../../render/renderer.js';
import { withFiles } from '../../render/scratch.js';
import { manifestsAt } from '../manifests/render.js';
import { assembleChart } from './assemble.js';
import { CHART_FILE, type HelmSource } from './definition.js';
import { checkSchemas } from './schemas.js';
import { helmTemplate, valuesFor } from './template.js';

export const render: Renderer<HelmSource> = async (source, outer) => {
  const { name, namespace = outer.job.release.namespace } = source;
  const context: RenderContext = { ...outer, reads: (key) => outer.reads(key, name) };
  const chart = { name, namespace, adopting: context.job.options.adopt };
  const clusters = await Promise.all(
    (await context.clustersOf(name)).map(async (facts) => ({
      ...facts,
      upgrade: await facts.hasChart(chart),
    })),
  );
  if (clusters.length === 0) return [];
  const files = await assembleChart(source, context);
  checkSchemas(files, name);
  for (const path of source.valuesFiles) context.reads(context.tree.resolve(path));
  const call = { name, namespace, ...valuesFor(source, files, context), usesLookup: usesLookup(files) };
  const variants = alike(clusters, call.usesLookup);
  for (const { cluster, borrowedFrom } of clusters.filter((facts) => facts.borrowedFrom)) {
    const message = `was rendered for ${cluster} by the version, APIs and history of ${borrowedFrom}: no one worker reaches both`;
    context.warn(
      `chart ${name}`,
      message,
      'if the clusters differ, deploy them one at a time, with --context',
    );
  }

  const parts: [Iterable<Piece>, Partial<Piece>][] = [
    [manifestsAt(source.crds, context), { chartPart: 'crds' }],
  ];
  await withFiles(new Map([...files].map(([key, bytes]) => [`chart/${key}`, bytes])), async (folder) => {
    for (const same of variants) {
      const [facts] = same;
      const output = await helmTemplate(context, { ...call, folder }, facts);
      const where = same.map(({ cluster }) => cluster);
      const renderedFor = variants.length > 1 ? where : undefined;
      context.rendered({ name, ...describe(files), values: call.values }, where);
      parts.push([
        byTemplate(output.toString(), source),
        { renderedFor, upgrade: facts.upgrade || undefined },
      ]);
    }
  });
  parts.push([manifestsAt(source.manifests, context), { chartPart: 'follows' }]);
  return (function* () {
    for (const [pieces, marks] of parts)
      for (const piece of pieces) yield { ...piece, ...marks, group: name, namespace };
  })();
};

function describe(files: Files): Pick<RenderedChart, 'chart' | 'version' | 'appVersion'> {
  const [description] = documentsIn(files.get(CHART_FILE));
  const field = (name: string): string => String(at(description, name) ?? '');
  return { chart: field('name'), version: field('version'), appVersion: field('appVersion') || undefined };
}

function usesLookup(files: Files): boolean {
  const calls = (bytes: Uint8Array): boolean =>
    /(\{\{-?|[(=|]|\b(if|with|range))\s*lookup\s+["`$(.]/.test(Buffer.from(bytes).toString('latin1'));
  return [...files].some(([key, bytes]) => /(^|\/)templates\//.test(key) && calls(bytes));
}

/** Clusters that a chart cannot tell apart share one render, and with it any password that the chart invents. */
function alike(clusters: readonly ChartFacts[], apart: boolean): [ChartFacts, ...ChartFacts[]][] {
  const keyOf = (facts: ChartFacts): string =>
    apart ? facts.cluster : JSON.stringify([facts.kubeVersion, facts.upgrade, facts.apiVersions]);
  return [...grouped(clusters, keyOf).values()];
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
