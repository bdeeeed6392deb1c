import { posix } from 'node:path';
import { invalidInput } from '../../model/failure.js';
import { checkRules } from '../../model/health/custom/expressions.js';
import { nameOf } from '../../model/images/own-images.js';
import {
  type Chosen,
  clustersWithValues,
  destinationOf,
  type Overrides,
} from '../../model/project/environment.js';
import { PROJECT_FILES } from '../../model/project/file-names.js';
import { selectReleases, stackId } from '../../model/project/needs.js';
import { type Layer, project } from '../../model/project/project.js';
import { approvalSettingsOfMember, type Member, membersOf } from '../../model/project/stack.js';
import { checkImageFlags, type Given, type Job, settleJob } from '../../model/render/job.js';
import { forEnvironment } from '../../model/render/readers.js';
import { checkShared, sharedAssignments, sharedValues, shareOf } from '../../model/render/stack-values.js';
import { runsPrograms } from '../../model/project/source.js';
import { readSettings } from '../../source/documents/settings.js';
import { Tree } from '../../source/pack/tree.js';
import { byCluster, filesOfLayers, layersOfCluster, valuesOfLayers, valuesOfProject } from './layers.js';

/** A job for each release that the request selects. `caller` has the caller's own values, and none of the project's. */
export function loadStack(
  stack: Chosen,
  tree: Tree,
  file: string,
  caller: Given,
): { job: Job; tree: Tree }[] {
  const { request, assignments } = caller;
  const { all, keys } = membersIn(stack, tree, file);
  const selected = selectReleases(all, request.releases);
  checkRequest(request, selected);
  const [ofProject = [], ofEnvironment = []] = stack.layers.map((layer) => valuesOfLayers([layer], tree));
  const ofCaller = [...caller.values, request.values ?? {}];
  const ofClusters = valuesOfLayers(clustersWithValues(stack.environment), tree);
  // A promotion has the project's values from its origin, whose stack may have had other releases.
  const unchecked = request.promote ? [] : ofProject;
  checkShared([...unchecked, ...ofEnvironment, ...ofClusters, ...ofCaller], assignments, all);
  const { release: home } = destinationOf(stack, request);
  const members = all.map(({ name, namespace = home.namespace }) => ({ name, namespace }));

  const loaded = selected.map((member) => {
    const { name, needs, clusters, entry, included: inner, own, layers } = member;
    const key = keys.get(entry.project ?? '');
    const ownTree = key ? new Tree(tree.files, posix.dirname(key).replace(/^\.$/, ''), tree.shownFrom) : tree;
    const share = shareOf(member, all);
    const shared = (values: (typeof ofCaller)[number]) => sharedValues(values, share);
    const [base = [], specific = []] = own.map((layer) => valuesOfLayers([layer], tree));
    const asProject = { project: entry, layers: own };
    const job = settleJob(
      { ...stack, layers },
      {
        ...caller,
        request: {
          ...imageFlagsFor(layers, request),
          name,
          namespace: member.namespace ?? request.namespace,
          values: undefined,
        },
        ...byCluster([stack, inner], (cluster) => ({
          // An environment overrides what is said for all, and a release's own word overrides the stack's.
          values: [
            ...(inner ? valuesOfProject(inner, ownTree, cluster) : []),
            ...ofProject.map(shared),
            ...base.map((values) => (inner ? values : forEnvironment(values, asProject))),
            ...ofEnvironment.map(shared),
            ...specific,
            ...valuesOfLayers(layersOfCluster(stack, cluster), tree).map(shared),
            ...ofCaller.map(shared),
          ],
          valuesFiles: [
            ...filesOfLayers([...stack.layers, ...own, ...layersOfCluster(stack, cluster)], tree),
            ...filesOfLayers([...(inner?.layers ?? []), ...layersOfCluster(inner, cluster)], ownTree),
            ...caller.valuesFiles,
          ],
        })),
        assignments: sharedAssignments(assignments, share),
      },
    );
    checkRules(job.declarations.healthCheckExprs, file);
    const place = { release: home, id: stackId(home, stack.name), members, needs, clusters };
    return {
      tree: ownTree,
      job: {
        ...job,
        stack: place,
        promoteFrom: inner?.environment?.promoteFrom ?? job.promoteFrom,
        projectApproval: approvalSettingsOfMember(stack, member),
      },
    };
  });
  const jobs = loaded.map(({ job }) => job);
  const own = Object.assign({}, ...jobs.map(({ images }) => images.own)) as Job['images']['own'];
  if (!jobs.some(runsPrograms)) checkImageFlags({ own, digests: request.imageDigests ?? {} }, request);
  return loaded;
}

/** With the key of each included project's file, by the path that names it. */
export function membersIn(
  stack: Chosen,
  tree: Tree,
  file: string,
): { all: Member[]; keys: Map<string, string> } {
  const keys = new Map(
    (stack.project.releases ?? []).flatMap(({ project: path }) =>
      path === undefined ? [] : [[path, projectKey(path, tree)]],
    ),
  );
  const included = [...keys].map(([path, key]) => {
    const shown = tree.show(key);
    return [path, { shown, project: readSettings(tree.read(key), shown, project) }] as const;
  });
  return { all: membersOf(stack, new Map(included), file), keys };
}

function projectKey(path: string, tree: Tree): string {
  const key = tree.resolve(path);
  return PROJECT_FILES.map((name) => posix.join(key, name)).find((each) => tree.files.has(each)) ?? key;
}

function checkRequest({ name, targets }: Overrides, selected: readonly Member[]): void {
  if (name !== undefined)
    throw invalidInput({
      place: 'name',
      cause: "a stack's releases have their names",
      fix: 'choose among them with --release',
    });
  if (targets && selected.length > 1)
    throw invalidInput({
      place: '--target',
      cause: 'reaches into one release',
      fix: 'name that with --release',
    });
}

/** A tag or a digest is for the releases that have the image. */
function imageFlagsFor(layers: readonly Layer[], request: Overrides): Overrides {
  if (runsPrograms({ sources: layers.flatMap(({ sources }) => sources) })) return request;
  const own = Object.assign({}, ...layers.map(({ images }) => images)) as Job['images']['own'];
  return {
    ...request,
    imageTag: Object.keys(own).length > 0 ? request.imageTag : undefined,
    imageDigests: Object.fromEntries(
      Object.entries(request.imageDigests ?? {}).filter(([key]) => nameOf(key, own)),
    ),
  };
}
