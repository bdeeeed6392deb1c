// Writes the project of a release that comes from Helm.
import { existsSync } from 'node:fs';
import { appendFile, mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { invalidInput, parseInput } from '../../model/failure.js';
import {
  type ChartOrigin,
  defaultsToWrite,
  type ImportSettings,
  projectFor,
} from '../../model/helm/project.js';
import type { HelmRevision } from '../../model/helm/record.js';
import { PROJECT_FILES } from '../../model/project/file-names.js';
import { project as projectSchema } from '../../model/project/project.js';
import type { Release } from '../../model/release/release.js';
import { writeYaml } from '../../source/documents/bulk.js';
import { projectFileIn } from '../../source/pack/gather.js';
import { repositoryOf } from '../../source/pack/git.js';
import { isWithin } from '../../source/pack/ignore-rules.js';
import { isKey } from '../../source/pack/tree.js';

const VALUES_HEADING = '# The values that Helm had. They may hold secrets, so .gitignore lists this file.\n';

export interface ImportedFiles {
  projectFile: string;
  valuesFile: string;
  chartFolder?: string;
  /** Removes the files and folders that were not there before. */
  undo(): Promise<void>;
}

/** Checks all before it writes any. A file that is already as it would be written is no obstacle, so this can run twice. */
export async function writeImported(
  folder: string,
  release: Release,
  revision: HelmRevision,
  { force, ...settings }: ImportSettings & { force?: boolean },
): Promise<ImportedFiles> {
  const { origin, copy } = await seenFrom(folder, settings.origin);
  const { project, valuesFile, values, chartFolder } = projectFor(release, revision, { ...settings, origin });
  parseInput(projectSchema, project);
  const projectFile = projectFileIn(folder) ?? join(folder, PROJECT_FILES[0]);
  const files = new Map<string, Buffer>([
    [projectFile, Buffer.from(writeYaml(project))],
    [join(folder, valuesFile), Buffer.from(VALUES_HEADING + writeYaml(values))],
    ...(copy ?? []),
  ]);
  if (chartFolder)
    for (const [key, bytes] of chartFiles(revision)) files.set(join(folder, chartFolder, key), bytes);

  const fix =
    'run this in another folder, give --force to write it anew, or --no-files to keep your own project';
  for (const [place, bytes] of force ? [] : files)
    if (existsSync(place) && !bytes.equals(await readFile(place)))
      throw invalidInput({ place, cause: 'exists already', fix });

  const added = [await mkdir(folder, { recursive: true })];
  await keepOutOfGit(folder, valuesFile);
  for (const [path, bytes] of files) {
    added.push(await mkdir(dirname(path), { recursive: true }), existsSync(path) ? undefined : path);
    // A file that is written over would keep its mode.
    await rm(path, { force: true });
    await writeFile(path, bytes, { mode: path === join(folder, valuesFile) ? 0o600 : undefined });
  }
  const written = copy ? origin.chart : chartFolder;
  return {
    ...{
      projectFile,
      valuesFile: join(folder, valuesFile),
      chartFolder: written && join(folder, written),
    },
    async undo() {
      for (const path of added.filter((each) => each !== undefined))
        await rm(path, { recursive: true, force: true });
    },
  };
}

/** A path in a project file starts from that file's folder, and may not leave the project. A chart outside is copied in. */
async function seenFrom(
  folder: string,
  origin: ChartOrigin,
): Promise<{ origin: ChartOrigin; copy?: Map<string, Buffer> }> {
  const { chart, repo } = origin;
  if (chart === undefined || repo !== undefined || chart.startsWith('oci://')) return { origin };
  const [home, path] = [resolve(folder), resolve(chart)];
  if (!existsSync(path)) {
    const fix = 'for a chart in a repository, give its name here and the URL from "helm repo list" in --repo';
    throw invalidInput({ place: `--chart ${chart}`, cause: 'no such file or folder', fix });
  }
  if (isWithin(repositoryOf(join(home, PROJECT_FILES[0])) ?? home, path))
    return { origin: { ...origin, chart: relative(home, path).replaceAll(sep, '/') || '.' } };

  const inside = `charts/${basename(path)}`;
  const copy = new Map<string, Buffer>();
  for (const name of (await stat(path)).isDirectory() ? await readdir(path, { recursive: true }) : ['']) {
    const isWanted = !name.split(sep).includes('.git') && (await stat(join(path, name))).isFile();
    if (isWanted) copy.set(join(folder, inside, name), await readFile(join(path, name)));
  }
  return { origin: { ...origin, chart: inside }, copy };
}

function chartFiles({ chart, config, name: release }: HelmRevision): Map<string, Buffer> {
  const decoded = (data?: string | null): Buffer => Buffer.from(data ?? '', 'base64');
  const files = new Map([...chart.templates, ...chart.files].map(({ name, data }) => [name, decoded(data)]));
  if (![...files.keys()].every(isKey)) {
    const cause = 'its record has a file whose path leads out of the chart';
    throw invalidInput({ place: `Helm release ${release}`, cause, fix: 'give --chart or --repo' });
  }
  files.set('Chart.yaml', Buffer.from(writeYaml(chart.metadata)));
  files.set('values.yaml', Buffer.from(writeYaml(defaultsToWrite(chart.values, config))));
  if (chart.schema) files.set('values.schema.json', decoded(chart.schema));
  return files;
}

/** The folder may not be in a repository yet, so this does not ask git. */
async function keepOutOfGit(folder: string, name: string): Promise<void> {
  const path = join(folder, '.gitignore');
  const text = existsSync(path) ? await readFile(path, 'utf8') : '';
  if (text.split(/\r?\n/).includes(`/${name}`)) return;
  await appendFile(path, `${text === '' || text.endsWith('\n') ? '' : '\n'}/${name}\n`);
}
