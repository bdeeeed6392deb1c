import { writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { invalidInput, parseInput } from '../../model/failure.js';
import { draftProject, namedAsHelmWould, nameFrom, type Found } from '../../model/project/draft.js';
import { PROJECT_FILES } from '../../model/project/file-names.js';
import { project } from '../../model/project/project.js';
import { sourceTypes } from '../../model/project/source.js';
import { writeYaml } from '../../source/documents/bulk.js';
import { projectFileIn } from '../../source/pack/gather.js';
import { discoverSources } from './discover.js';

const HEADING = `# An environment goes to the current context, until it names a "cluster" or "stages".\n`;

export interface Initialised {
  file: string;
  found: Found[];
  environments: string[];
}

/** Writes a windlass.yaml for what a folder holds. */
export async function initProject(
  folder: string,
  options: { name?: string; force?: boolean } = {},
): Promise<Initialised> {
  const existing = projectFileIn(folder);
  if (existing && !options.force)
    throw invalidInput({ place: existing, cause: 'exists already', fix: 'give --force to write it anew' });
  const name = options.name ?? nameFrom(basename(resolve(folder)));
  const discovered = await discoverSources(resolve(folder), name);
  const found = options.name === undefined ? discovered : namedAsHelmWould(name, discovered);
  if (found.length === 0) {
    const sought = sourceTypes.flatMap(({ noun, init }) => (init ? [noun] : []));
    const cause = `holds no ${sought.join(', ')} or Dockerfile`;
    throw invalidInput({ place: folder, cause, fix: 'run this in the folder of what you deploy' });
  }
  const draft = draftProject(name, found);
  const { environments } = parseInput(project, draft);
  const file = existing ?? join(folder, PROJECT_FILES[0]);
  await writeFile(file, HEADING + writeYaml(draft));
  return { file, found, environments: Object.keys(environments) };
}
