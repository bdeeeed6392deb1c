import type { Fields } from '../../model/kubernetes/object.js';
import type { InventoryEntry } from '../../model/release/record.js';
import type { Release } from '../../model/release/release.js';
import type { Item, RenderedChart } from '../../model/render/bundle.js';
import type { Job } from '../../model/render/job.js';
import type { Piece } from '../../model/render/items.js';
import type { RenderSettings } from '../../model/render/settings.js';
import type { SopsKeys } from '../../model/render/sops-keys.js';
import type { Policy } from '../../model/settings/policy.js';
import type { Part } from '../../source/documents/encrypted.js';
import type { Tree } from '../../source/pack/tree.js';
import type { ServedKinds } from '../kubernetes/discovery.js';

/** What running a program takes. */
export interface ToolHost {
  settings: RenderSettings;
  /** The folder for caches. */
  home: string;
  findTool(name: string): Promise<string>;
  signal?: AbortSignal;
}

export interface ToolResult {
  ok: boolean;
  stdout: Buffer;
  /** May quote Secret values: pass it through `toolError`. */
  stderr: string;
}

/** What a chart may know of the cluster that it is rendered for. */
export interface ClusterFacts {
  cluster: string;
  kubeVersion?: string;
  /** What it serves at this moment. Empty without a cluster. */
  apiVersions(): Promise<string[]>;
  /** Whether this chart is installed there already, so that it is now upgraded. */
  hasChart(chart: ChartRelease): Promise<boolean>;
  /** The number that an upgrade of this chart has. */
  revisionOf(chart: ChartRelease): Promise<number>;
  /** What the release has there, by its record. */
  inventory: readonly InventoryEntry[];
  /** Undefined without a revision in force, and after a run that did not end well. */
  lastRender(chart: string): Promise<LastRender | undefined>;
  discovery: ServedKinds;
  /** A kubeconfig for `lookup`. Undefined in a render without a cluster; throws where the policy forbids it. */
  access(): Promise<string | undefined>;
}

/** A chart as the revision in force has it. */
export interface LastRender {
  revision: number;
  items: Item[];
}

/** A chart's name and namespace. */
export type ChartRelease = Release & { adopting: boolean };

/** Where a render runs: in a worker, or in the CLI without any cluster. */
export interface RenderHost extends ToolHost {
  runId: string;
  /** Runs sops once for each file and set of keys, however many releases of a stack read it. */
  sops(part: Part, keys?: SopsKeys): Promise<ToolResult>;
  /** That of the cluster's own worker. One out of reach is asked only if this render has keys to decrypt with. */
  policy?(cluster: string): Policy | undefined;
  facts(cluster: string, release: Release): Promise<ClusterFacts>;
}

/** A file, with its name in messages. */
export interface NamedFile {
  shown: string;
  bytes: Uint8Array;
}

/** Decrypts what one render reads, and remembers each value, so that it can be masked. */
export interface Decryption {
  /** The values so far, in base64, as Secrets have them. */
  readonly data: string[];
  has(value: unknown): boolean;
  /** Values with plaintext for the ciphertext that they have from these files. With none, it is `layers` itself. */
  values(layers: Fields[], files: readonly NamedFile[]): Promise<Fields[]>;
  /** The documents of an encrypted file, at their lines in that file. Undefined for any other file. */
  manifests(file: NamedFile): Promise<Piece[] | undefined>;
  /** What an encrypted file holds, in its own format. Undefined for any other file. */
  content(file: NamedFile): Promise<Buffer | undefined>;
}

export interface RenderContext extends ToolHost {
  job: Job;
  /** `tree.resolve(path)` gives the key of a source's path, and `tree.show(key)` its name in messages. */
  tree: Tree;
  /** With `--set` applied. */
  values: Fields;
  hasDecryptedValues: boolean;
  decryption: Decryption;
  /** The tag or digest rules, for one reference. They are applied to all output anyway. */
  image(reference: string): string;
  /** The facts of the clusters in which a target group runs. None, if it is not part of this deploy. */
  clustersOf(group: string): Promise<ClusterFacts[]>;
  warn(object: string, message: string, fix: string): void;
  /** Notes a manifest or values file of the tree as read, so that a later deploy can tell if it has been emptied. */
  reads(key: string, chart?: string): void;
  /** Records a pinned input in the revision. */
  pin(name: string, value: string): void;
  /** Records a chart in the revisions of these clusters. */
  rendered(chart: RenderedChart, clusters: readonly string[]): void;
}

/** One type of source. It throws InvalidInput for the user's mistakes, and Unreachable where a retry can help. */
export type Renderer<Spec> = (spec: Spec, context: RenderContext) => Promise<Iterable<Piece>>;
