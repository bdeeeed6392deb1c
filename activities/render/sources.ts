import type { ProjectSource, SourceTypes } from '../../model/project/source.js';
import type { Piece } from '../../model/render/pieces.js';
import { fillPlaceholders } from '../../model/render/placeholders.js';
import { renderChart } from './helm/chart.js';
import { renderKcl } from './kcl.js';
import { renderKustomization } from './kustomize.js';
import { renderManifests } from './manifests.js';
import { renderNickel } from './nickel.js';
import type { RenderContext, Renderer } from './renderer.js';
import { renderWorkloads } from './workloads.js';

const RENDERERS: { [Type in keyof SourceTypes]: Renderer<SourceTypes[Type]> } = {
  manifests: renderManifests,
  helm: renderChart,
  kustomize: renderKustomization,
  kcl: renderKcl,
  nickel: renderNickel,
  workloads: renderWorkloads,
};

export async function renderSource(source: ProjectSource, context: RenderContext): Promise<Iterable<Piece>> {
  const [type] = Object.keys(source) as [keyof SourceTypes];
  const pieces = await (RENDERERS[type] as Renderer<unknown>)(source[type], context);
  if (!context.job.placeholders || !['manifests', 'kustomize', 'workloads'].includes(type)) return pieces;
  return [...pieces].map((piece) => ({
    ...piece,
    value: fillPlaceholders(piece.value, context.values, piece.place),
  }));
}
