import { posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { invalidInput, WindlassError } from '../../model/failure.js';
import { digestsByName } from '../../model/images/own-images.js';
import { at, type Fields, isFields } from '../../model/kubernetes/object.js';
import type { ProgramSource } from '../../model/project/source-type.js';
import type { Job } from '../../model/render/job.js';
import type { Piece } from '../../model/render/items.js';
import { assign, mergeValues } from '../../model/render/values.js';
import { fromSnakeCase } from '../../model/workloads/snake-case.js';
import { piecesOf } from './pieces.js';
import type { RenderContext } from './renderer.js';
import { withUserPaths } from './scratch.js';
import { toolError } from './tool-error.js';

/** What a KCL and a Nickel source have in common: all but how the tool is called. */
export interface Program {
  /** In the tree. */
  key: string;
  /** For messages. */
  shown: string;
  inputs: Fields;
  /** The tool's own report, with paths as the user knows them. `folder` is where the tree was laid out. */
  failure(stderr: string, folder: string): WindlassError;
  pieces(output: Uint8Array): Piece[];
}

/** Throws PolicyDenied on a worker that does not run programs. */
export function admitProgram(language: string, source: ProgramSource, context: RenderContext): Program {
  const { tree } = context;
  const key = tree.resolve(source.path);
  const shown = tree.show(key);
  if (!context.settings.programs) {
    const cause = `this worker does not run ${language} programs, which can read any file that it can`;
    const fix =
      'set render.programs to true in its configuration, or deploy the output of "windlass render --show-secrets"';
    throw new WindlassError('PolicyDenied', `${shown}: ${cause}\n  fix: ${fix}`);
  }
  const modules = [...tree.under(key).keys()].filter((path) => path.endsWith('.k'));
  for (const file of tree.files.has(key) ? [key] : modules.map((path) => posix.join(key, path)))
    context.reads(file);
  const { inputs, ignored } = programInputs(context.job, source.values);
  if (isRounded(inputs)) {
    const cause = `has a number beyond 2^53, which would reach ${shown} with other digits`;
    throw invalidInput({ place: 'values', cause, fix: 'quote it, or use a smaller number' });
  }
  for (const name of context.job.placeholders ? [] : ignored) {
    const cause = `has "${name}", which programs get only from Windlass`;
    // To go on would deploy another image than the one that was asked for.
    if (name.startsWith('image_'))
      throw invalidInput({ place: 'values', cause, fix: 'use --image-tag or --image-digest' });
    context.warn('values', cause, 'rename the value');
  }

  return {
    ...{ key, shown, inputs },

    failure(stderr, folder) {
      const report = withUserPaths(stripVTControlCharacters(stderr), folder, tree);
      return toolError(context, shown, report.trim(), source.values);
    },

    pieces(output) {
      const pieces: Piece[] = [];
      for (const document of piecesOf(output, `the output of ${shown}`)) {
        if (document.flaw) return [document];
        for (const part of programOutput(document.value)) {
          if ('warning' in part)
            context.warn(shown, `warns: ${part.warning}`, 'change the program, or its values');
          else pieces.push(asPiece(part.object, `${shown} (object ${pieces.length + 1})`, source.snakeCase));
        }
      }
      return pieces;
    },
  };
}

/** From 1e21 on, a number is written with an exponent, and passes for no integer. */
function isRounded(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21;
  return typeof value === 'object' && value !== null && Object.values(value).some(isRounded);
}

function asPiece(value: unknown, place: string, snakeCase: boolean): Piece {
  const flawed = (cause: string, fix?: string): Piece => ({ value: undefined, place, flaw: { cause, fix } });
  if (isFields(value) && !('kind' in value) && !('metadata' in value)) {
    return flawed('is not a Kubernetes object', 'put the objects in a top-level list named "manifests"');
  }
  if (!snakeCase) {
    return at(value, 'api_version')
      ? flawed('is written in snake_case', 'set snakeCase: true on its source')
      : { value, place };
  }
  try {
    return { value: fromSnakeCase(value), place };
  } catch (error) {
    if (!(error instanceof WindlassError)) throw error;
    return flawed(error.message);
  }
}

/** What a KCL or Nickel program is given, and the keys of the values that would have overridden Windlass's own. */
function programInputs(job: Job, defaults: Fields): { inputs: Fields; ignored: string[] } {
  const values = assign(mergeValues(defaults, job.values), job.assignments);
  const own = {
    image_tag: job.images.tag ?? null,
    image_digests: digestsByName(job.images),
    namespace: job.release.namespace,
    env: job.environment ?? null,
  };
  return { inputs: { ...values, ...own }, ignored: Object.keys(own).filter((key) => key in values) };
}

/** Opens lists, and records with a `manifests` list, at any depth: a preset is such a record. */
function* programOutput(value: unknown): Generator<{ object: unknown } | { warning: string }> {
  if (Array.isArray(value)) {
    for (const item of value) yield* programOutput(item);
  } else if (isFields(value) && value.kind === undefined && Array.isArray(value.manifests)) {
    const warnings = at(value, 'warnings');
    if (Array.isArray(warnings))
      for (const warning of warnings) if (typeof warning === 'string') yield { warning };
    yield* programOutput(value.manifests);
  } else if (value !== null) yield { object: value };
}
