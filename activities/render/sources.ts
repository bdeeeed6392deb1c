import { setImmediate } from 'node:timers/promises';
import { type Problem, WindlassError } from '../../model/failure.js';
import { type ProjectSource, typeOf } from '../../model/project/source.js';
import { type Piece, RenderedPieces } from '../../model/render/items.js';
import { fillPlaceholders } from '../../model/render/placeholders.js';
import { DecryptionError } from '../sops/program.js';
import type { RenderContext, Renderer } from './renderer.js';
import { alikeFor, type Variant } from './variants.js';

/** Parsing pauses this often, or a large render would keep the worker's heartbeats from going out. */
const YIELD_EVERY_MS = 50;

/** A mistake in one source does not hide those of the others. */
export async function renderSources(
  context: RenderContext,
  variants: readonly Variant[],
): Promise<{ collected: RenderedPieces; problems: Problem[] }> {
  const collected = new RenderedPieces();
  const problems: Problem[] = [];
  let yieldedAt = performance.now();
  const renders = context.job.sources.flatMap((source) => rendersOf(source, context, variants));
  for (const result of await Promise.allSettled(renders)) {
    if (result.status === 'rejected') {
      const error: unknown = result.reason;
      if (error instanceof DecryptionError) throw error;
      if (!(error instanceof WindlassError) || error.type !== 'InvalidInput' || error.problems.length === 0)
        throw error;
      problems.push(...error.problems);
      continue;
    }
    for (const piece of result.value) {
      collected.add(piece);
      if (performance.now() - yieldedAt < YIELD_EVERY_MS) continue;
      await setImmediate(undefined, { signal: context.signal });
      yieldedAt = performance.now();
    }
  }
  return { collected, problems };
}

/** One render for each group of clusters that give the source the same values. */
export function rendersOf(
  source: ProjectSource,
  context: RenderContext,
  variants: readonly Variant[],
): Promise<Iterable<Piece>>[] {
  const groups = alikeFor(source, variants);
  return groups.map(async (group) => {
    if (groups.length === 1) return renderSource(source, { ...context, ...group[0] });
    const renderedFor = group.map(({ cluster }) => cluster);
    const clustersOf: RenderContext['clustersOf'] = async (name) =>
      (await context.clustersOf(name)).filter(({ cluster }) => renderedFor.includes(cluster));
    const pieces = await renderSource(source, { ...context, ...group[0], clustersOf });
    return [...pieces].map((piece) => ({ ...piece, renderedFor: piece.renderedFor ?? renderedFor }));
  });
}

async function renderSource(source: ProjectSource, context: RenderContext): Promise<Iterable<Piece>> {
  const { name, kind, spec } = typeOf(source);
  // Found by its folder: a definition that named its renderer would bring the worker into every bundle of the model.
  const renderer = `../sources/${name}/render.js`;
  const { render } = (await import(renderer)) as { render: Renderer<unknown> };
  const pieces = await render(spec, context);
  if (!context.job.placeholders || kind !== 'plain') return pieces;
  return [...pieces].map((piece) => ({
    ...piece,
    value: fillPlaceholders(piece.value, context.values, piece.place),
  }));
}
