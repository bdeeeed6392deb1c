import { posix } from 'node:path';
import { invalidInput } from '../../model/failure.js';
import { chooseEnvironment, type Chosen } from '../../model/project/environment.js';
import { type Layer, project } from '../../model/project/project.js';
import { isStack } from '../../model/project/stack.js';
import { readSettings } from '../../source/documents/settings.js';
import type { Pack } from '../../source/pack/format.js';
import { Tree } from '../../source/pack/tree.js';
import { membersIn } from '../render/load-stack.js';

/** The part of a project file that holds for all environments: the whole file, or one entry of its `releases`. */
export interface OutlineSection {
  file: string;
  entry?: number;
  layer: Layer & { environments: Record<string, Layer> };
}

/** One release, as far as the project files alone tell. */
export interface Outline {
  name: string;
  needs: string[];
  /** Its key in the pack's `reads`. */
  member: string;
  namespace?: string;
  clusters?: string[];
  sections: OutlineSection[];
  /** The keys of the project's file, and of all that it includes. */
  projects: string[];
}

export const folderOf = (key: string): string => posix.dirname(key).replace(/^\.$/, '');

export function outlinesOf(
  pack: Pack,
  environment: string | undefined,
): { chosen: Chosen; outlines: Outline[] } {
  const { project: file } = pack;
  if (file === undefined)
    throw invalidInput({ place: 'promote', cause: 'only a project file has environments' });
  const tree = new Tree(pack.files, folderOf(file), pack.shownFrom);
  const shown = tree.show(file);
  const chosen = chooseEnvironment(readSettings(tree.read(file), shown, project), environment, shown);
  const whole: OutlineSection = { file, layer: chosen.project };
  if (!isStack(chosen))
    return {
      chosen,
      outlines: [{ name: chosen.project.name, needs: [], member: '', sections: [whole], projects: [file] }],
    };
  const { all, keys } = membersIn(chosen, tree, shown);
  const outlines = all.map(({ name, needs, namespace, clusters, entry, included }) => ({
    ...{ name, needs, namespace, clusters, member: name, projects: [file, ...keys.values()] },
    sections: [
      whole,
      { file, entry: chosen.project.releases?.indexOf(entry), layer: entry },
      ...(included ? [{ file: keys.get(entry.project ?? '') ?? '', layer: included.project }] : []),
    ],
  }));
  return { chosen, outlines };
}
