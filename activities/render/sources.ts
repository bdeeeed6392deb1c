import type { ProjectSource, SourceTypes } from '../../model/project/source.js';
import type { Piece } from '../../model/render/pieces.js';
import { renderChart } from './helm/chart.js';
import { renderKustomization } from './kustomize.js';
import { renderManifests } from './manifests.js';
import type { RenderContext, Renderer } from './renderer.js';

const RENDERERS: { [Type in keyof SourceTypes]?: Renderer<SourceTypes[Type]> } = {
  manifests: renderManifests,
  helm: renderChart,
  kustomize: renderKustomization,
};

export function renderSource(source: ProjectSource, context: RenderContext): Promise<Iterable<Piece>> {
  const [type] = Object.keys(source) as [keyof SourceTypes];
  return (RENDERERS[type] as Renderer<unknown>)(source[type], context);
}
