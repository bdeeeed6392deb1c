// A stack is a project that lists releases. Each is settled like a project of its own, with the stack's layers below.
import type { ApprovalSettings } from '../approval/stored.js';
import { ownValue } from '../data/keyed.js';
import { invalidInput, type Problem, type WindlassError } from '../failure.js';
import type { Stage } from '../run/request.js';
import { listed } from '../text/words.js';
import { approvalSettingsOf, chooseEnvironment, type Chosen, declaredStages } from './environment.js';
import { inOrderOfNeeds } from './needs.js';
import type { Layer, Project, StackEntry } from './project.js';

/** One release of a stack, in one environment. */
export interface Member {
  name: string;
  /** All the releases that come before it, directly or not. */
  needs: string[];
  entry: StackEntry;
  /** The project that the entry names. Its paths start at its own file. */
  included?: Chosen;
  /** The entry, and what it has for the environment. */
  own: Layer[];
  /** Weakest first: the stack's, the included project's, then its own. */
  layers: Layer[];
  /** Left out where it takes the stack's. */
  namespace?: string;
  /** Left out where it goes to all of the stack's. */
  clusters?: string[];
}

export const isStack = ({ project }: Pick<Chosen, 'project'>): boolean => project.releases !== undefined;

export const notAStack = (): WindlassError =>
  invalidInput({
    place: '--release',
    cause: 'the source is no stack',
    fix: 'leave it out, or list "releases" in windlass.yaml',
  });

/** The projects that a stack includes, by the path that names them. */
export type Included = ReadonlyMap<string, { project: Project; shown: string }>;

/** In an order in which they can be deployed. */
export function membersOf(stack: Chosen, included: Included, file: string): Member[] {
  const members = (stack.project.releases ?? []).map((entry): Member => {
    const found = entry.project === undefined ? undefined : included.get(entry.project);
    const inner = found && chooseIncluded(stack, found.project, found.shown);
    const forEnvironment = ownValue(entry.environments, stack.name ?? '');
    const own = [entry, ...(forEnvironment ? [forEnvironment] : [])];
    const specific = [...(inner?.layers ?? []), ...own];
    return {
      name: entry.name ?? inner?.project.name ?? '',
      ...{ entry, own, needs: entry.needs, included: inner },
      layers: [...stack.layers, ...specific],
      namespace: specific.findLast(({ namespace }) => namespace)?.namespace,
      clusters: declaredStages(inner?.environment)?.flatMap(({ clusters }) => clusters),
    };
  });
  return inOrderOfNeeds(members, `${file}: releases`);
}

/** A project that has environments must have the stack's: without it, production would get the values of nowhere. */
function chooseIncluded(stack: Chosen, project: Project, file: string): Chosen {
  if (isStack({ project }))
    throw invalidInput({
      place: file,
      cause: 'is a stack itself',
      fix: 'list its releases in the outer one',
    });
  const wanted = Object.keys(project.environments).length > 0 ? stack.name : undefined;
  const chosen = chooseEnvironment(project, wanted, file);
  const ours = declaredStages(stack.environment) ?? [];
  const problems = (declaredStages(chosen.environment) ?? []).flatMap((stage) => misfits(stage, ours));
  const fix = "add that to the stack's environment, whose stages order all its releases";
  if (problems.length > 0)
    throw invalidInput(...problems.map((cause): Problem => ({ place: file, cause, fix })));
  return chosen;
}

/** A stage's approval stays with its release. Any other gate would be lost, unless the stack's stage has one too. */
function misfits({ clusters, parallel: _, approval: __, ...gates }: Stage, ours: readonly Stage[]): string[] {
  return clusters.flatMap((cluster) => {
    const stage = ours.find((each) => each.clusters.includes(cluster));
    if (!stage) return `names the cluster "${cluster}", and the stack does not`;
    const lost = Object.keys(gates).filter((key) => !(key in stage));
    return lost.length > 0 ? `has ${listed(lost)} for "${cluster}", and the stack has not` : [];
  });
}

/** The stack's rules and a release's own all apply. */
export function approvalSettingsOfMember(stack: Chosen, { included, own }: Member): ApprovalSettings[] {
  return [
    approvalSettingsOf(stack),
    ...(included ? [approvalSettingsOf(included)] : []),
    { approval: own.findLast(({ approval }) => approval)?.approval },
  ];
}
