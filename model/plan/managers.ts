import { LABELS } from '../kubernetes/names.js';
import { display, type KubeObject, type OwnerReference } from '../kubernetes/object.js';
import { owns } from './managed-fields.js';

/** A label or an annotation by which a tool knows its objects. */
export type ManagerMark = ['labels' | 'annotations', string];

/** Something other than Windlass that claims an object. */
export interface Manager {
  name: string;
  /** How to make it let go. */
  stop: string;
  /** The first proves the claim; all are removed on adoption. */
  marks: ManagerMark[];
  controller?: OwnerReference;
}

export function valueOf({ metadata }: KubeObject, [map, key]: ManagerMark): string | undefined {
  return metadata[map]?.[key];
}

const ARGO_ID: ManagerMark = ['annotations', 'argocd.argoproj.io/tracking-id'];
const ARGO_LABEL: ManagerMark = ['labels', 'argocd.argoproj.io/instance'];
const INSTANCE: ManagerMark = ['labels', 'app.kubernetes.io/instance'];

function argo(live: KubeObject): Manager | undefined {
  // Charts set this label too, so it is Argo CD's only where Argo CD wrote it.
  const labelled = live.metadata.managedFields?.some(
    (entry) => entry.manager.startsWith('argocd') && owns(entry, ['metadata', ...INSTANCE]),
  );
  const marks = [...(isCopiedId(live) ? [] : [ARGO_ID]), ARGO_LABEL, ...(labelled ? [INSTANCE] : [])].filter(
    (mark) => valueOf(live, mark),
  );
  const application = marks[0] && valueOf(live, marks[0])?.split(':')[0];
  if (application === undefined) return undefined;
  return {
    name: `Argo CD application ${application}`,
    stop: `remove it from the application's source with pruning off, or run "argocd app delete ${application} --cascade=false"`,
    marks,
  };
}

/** Operators copy annotations to what they make. Argo CD ignores an id that names another object. */
function isCopiedId(live: KubeObject): boolean {
  const [, kind, namespace, name] =
    /^[^:]*:[^/]*\/([^:]+):([^/]*)\/(.+)$/.exec(valueOf(live, ARGO_ID) ?? '') ?? [];
  const { metadata } = live;
  const same =
    kind === live.kind && name === metadata.name && namespace === (metadata.namespace ?? namespace);
  return kind !== undefined && !same;
}

function flux(controller: string, kind: string): (live: KubeObject) => Manager | undefined {
  const marks = ['name', 'namespace'].map((key): ManagerMark => [
    'labels',
    `${controller}.toolkit.fluxcd.io/${key}`,
  ]);
  return (live) => {
    const [name, namespace = 'flux-system'] = marks.map((mark) => valueOf(live, mark));
    if (!name) return undefined;
    return {
      name: `Flux ${kind} ${namespace}/${name}`,
      stop: `run "flux suspend ${kind.toLowerCase()} ${name} -n ${namespace}", and resume it only once its source no longer has the object`,
      marks,
    };
  };
}

function helm(live: KubeObject): Manager | undefined {
  const marks = ['name', 'namespace'].map((key): ManagerMark => [
    'annotations',
    `meta.helm.sh/release-${key}`,
  ]);
  const [name, namespace = ''] = marks.map((mark) => valueOf(live, mark));
  if (!name) return undefined;
  return {
    name: `Helm release ${namespace}/${name}`,
    stop: 'stop upgrading that release; if it keeps other objects, do not uninstall it while it lists this one',
    marks,
  };
}

function kapp(live: KubeObject): Manager | undefined {
  const marks = ['app', 'association'].map((key): ManagerMark => ['labels', `kapp.k14s.io/${key}`]);
  const [app] = marks.map((mark) => valueOf(live, mark));
  if (!app) return undefined;
  return { name: `kapp app ${app}`, stop: 'remove it from the files that "kapp deploy" is given', marks };
}

function applySet(live: KubeObject): Manager | undefined {
  const mark: ManagerMark = ['labels', LABELS.applySetMember];
  const id = valueOf(live, mark);
  if (!id) return undefined;
  const stop = 'remove it from the files that are applied with that --applyset';
  return { name: `ApplySet ${id}`, stop, marks: [mark] };
}

export function controllerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

function controller(live: KubeObject): Manager | undefined {
  const owner = controllerOf(live);
  if (!owner) return undefined;
  const name = display({ ...owner, metadata: { name: owner.name } });
  return {
    name: `its controller ${name}`,
    stop: `change ${name} so that it no longer makes the object, or delete that with "kubectl delete --cascade=orphan"`,
    marks: [],
    controller: owner,
  };
}

/** Flux's HelmRelease comes before the Helm release that it drives, since it is the one to stop. */
const MANAGERS = [
  argo,
  flux('helm', 'HelmRelease'),
  flux('kustomize', 'Kustomization'),
  helm,
  kapp,
  applySet,
  controller,
];

/** All whose marks a live object bears, whoever put them there. */
export function managersOf(live: KubeObject): Manager[] {
  return MANAGERS.flatMap((find) => find(live) ?? []);
}
