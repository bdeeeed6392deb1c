import * as z from 'zod';
import type { Fields } from '../kubernetes/object.js';
import { values } from '../render/values.js';
import { isSourceEntry } from './file-names.js';

// What a type of source tells the rest of Windlass. Each is the definition.ts of a folder in activities/sources/.

export const path = z.string().min(1).max(4096);

/** What the entry of every chart has. Its name is also the target group of all that it brings. */
export interface ChartSource {
  name: string;
  namespace?: string;
  values: Fields;
  valuesFiles: string[];
  /** Of a chart that is fetched. */
  version?: string;
}

export interface SourceType<Schema extends z.ZodType = z.ZodType, Spec = z.output<Schema>> {
  /** What stands under the type's key in windlass.yaml. Client and worker both parse it, so its output is valid input. */
  schema: Schema;
  /** What messages call it, among the things that a folder may hold. */
  noun: string;
  /**
   * How it gets values. A program gets them all, with the image tag. A chart gets those under its name, and is rendered
   * for the clusters that it goes to. Plain objects get none, except as the placeholders of a tenant's template.
   */
  kind:
    'plain' | 'program' | (ChartSource extends Spec ? 'chart' : Spec extends ChartSource ? 'chart' : never);
  /** It starts no program and downloads nothing, so that a local activity may render it. */
  inProcess?: boolean;
  /** Collects every file that the render will read. The entry's paths start from `folder`. */
  pack?(spec: Spec, folder: string, packer: Packer): Promise<void>;
  /** Lets `-f PATH` name such a source without a project file. */
  barePath?: {
    /** The files that make their folder one. To name such a file is to name the folder. */
    markers?: readonly string[];
    extension?: string;
    specAt(path: string): z.input<Schema>;
    pathOf(spec: Spec): string | undefined;
  };
  /** Lets `windlass init` find such sources. */
  init?: {
    /** The files that the listing must have besides YAML and JSON. */
    fileNames?: readonly string[];
    /** The files and folders that are part of such sources. `find` is given those of all types. */
    owns?(listing: Listing): string[];
    find(listing: Listing, owned: readonly string[]): Discovered<z.input<Schema>>[];
  };
}

export function defineSourceType<Schema extends z.ZodType>(type: SourceType<Schema>): SourceType<Schema> {
  return type;
}

export interface Discovered<Spec> {
  path: string;
  spec: Spec;
  /** Default: the one that the path suggests. */
  environment?: string;
}

/** Which entries of a folder are packed. */
export interface EntryFilter {
  /** Is asked about every entry, by its name. */
  takes(name: string, isFolder: boolean): boolean;
  /** Only .helmignore counts then, as for Helm. */
  isChart?: boolean;
  /** Whether a manifest that is left out would have been deployed, so that the user is told. */
  deploys?(path: string): boolean;
}

/** The disk that a source is packed from. A path that is missing or out of bounds is reported with all the others. */
export interface Packer {
  resolve(folder: string, path: string): string;
  relative(folder: string, path: string): string;
  exists(path: string): boolean;
  /** Undefined if the path cannot be used. */
  inspect(path: string): Promise<'file' | 'folder' | undefined>;
  file(path: string): Promise<void>;
  /** Packs a file whatever its name, or what the filter takes of a folder, less what is ignored. */
  take(path: string, filter: EntryFilter): Promise<void>;
  /** The YAML documents of a file that has been packed, or of a text. */
  documentsAt(path: string): unknown[];
  documentsOf(text: string): unknown[];
  refuse(path: string, cause: string): void;
}

/** The files under the folder in which `windlass init` runs. Paths start from there, with "/" between their parts. */
export interface Listing {
  files: readonly string[];
  named(...names: readonly string[]): string[];
  documentsAt(path: string): unknown[];
  within(folder: string, path: string): boolean;
  dirname(path: string): string;
  basename(path: string): string;
  join(...paths: string[]): string;
}

const program = z.strictObject({
  path,
  values: values.default({}).describe("Defaults, under the environment's values."),
  snakeCase: z.boolean().default(false).describe('Convert records written in snake_case.'),
});
export type ProgramSource = z.infer<typeof program>;

const schema = z.union([path.transform((file) => program.parse({ path: file })), program]);

interface Language {
  extension: string;
  /** The names of the files that a program may import. */
  imports: RegExp;
  /** The files that make their folder a program. */
  markers?: string[];
}

/** The type of source that is a program in a configuration language. */
export function programType({ extension, imports, markers }: Language): SourceType<typeof schema> {
  const main = `main${extension}`;
  return {
    schema,
    noun: main,
    kind: 'program',
    // A program may import its neighbours. Anything further away is named under `include`.
    async pack(spec, folder, packer) {
      const entry = packer.resolve(folder, spec.path);
      const found = await packer.inspect(entry);
      if (!found) return;
      if (found === 'file') await packer.file(entry);
      await packer.take(found === 'folder' ? entry : packer.resolve(entry, '..'), {
        takes: (name, isFolder) => isSourceEntry(name) && (isFolder || imports.test(name)),
      });
    },
    barePath: { extension, markers, specAt: (path) => path, pathOf: (spec) => spec.path },
    init: {
      fileNames: [main],
      find: ({ named }) => named(main).map((path) => ({ path, spec: path })),
    },
  };
}
