import * as z from 'zod';
import { refusalIn } from '../controller/refused-spec.js';
import { type Problem, problemsOf } from '../failure.js';
import { listAt } from '../kubernetes/object.js';
import { blocks, type Finding } from '../plan/finding.js';
import { CONFIG, CONTAINER, PGPASS } from './pod.js';
import { type RegistrySpec, registrySpec } from './resource.js';

const named = z.array(z.looseObject({ name: z.string().min(1) })).nullish();
const mounts = z.array(z.looseObject({ name: z.string().min(1), mountPath: z.string().min(1) })).nullish();
const containers = z
  .array(z.looseObject({ name: z.string().min(1), env: named, volumeMounts: mounts }))
  .nullish();
const texts = z.record(z.string(), z.string()).nullish();

/** Only what the merge and the rules below read. The API server judges the rest, in the plan's dry run. */
const parts = z.object({
  volumes: named,
  volumeMounts: mounts,
  pgpassSecretRef: z
    .object({
      name: z.string('is required').min(1, 'is required'),
      key: z.string('is required').min(1, 'is required'),
    })
    .optional(),
  podTemplateSpec: z
    .strictObject({
      metadata: z.looseObject({ labels: texts, annotations: texts }).nullish(),
      spec: z
        .looseObject({ containers, initContainers: containers, volumes: named, imagePullSecrets: named })
        .nullish(),
    })
    .optional(),
});

const TEMPLATE = 'podTemplateSpec';

export function blamesTemplate(problems: readonly Problem[]): Problem[] {
  return problems.filter(({ place }) => place.startsWith(TEMPLATE));
}

/** The spec, or all that is wrong with it. */
export function validateRegistry(
  name: string,
  given: unknown,
): { spec: RegistrySpec } | { problems: Problem[] } {
  const [spec, shape] = [registrySpec.safeParse(given), parts.safeParse(given)];
  if (!spec.success) return { problems: refusalIn(given) ?? problemsOf(spec.error, 'spec') };
  if (!shape.success) return { problems: problemsOf(shape.error, 'spec') };
  const problems = [...nameProblems(name), ...reservedNames(shape.data), ...mountProblems(shape.data)];
  return problems.length > 0 ? { problems } : { spec: spec.data };
}

function nameProblems(name: string): Problem[] {
  const cause = `cannot name the Service ${name}-api: begin with a letter, and use at most 59 letters, digits and "-"`;
  return /^[a-z][-a-z0-9]{0,58}$/.test(name) ? [] : [{ place: 'metadata.name', cause }];
}

type Parts = z.infer<typeof parts>;

const placed = <T>(list: T[] | null | undefined, place: string): (T & { place: string })[] =>
  (list ?? []).map((item, index) => ({ ...item, place: `${place}[${index}]` }));

const ourVolumes = ({ pgpassSecretRef }: Parts): string[] => [
  CONFIG.volume,
  ...(pgpassSecretRef ? [PGPASS.secretVolume, PGPASS.volume] : []),
];

const theirVolumes = ({ volumes, podTemplateSpec }: Parts): { name: string; place: string }[] => [
  ...placed(volumes, 'volumes'),
  ...placed(podTemplateSpec?.spec?.volumes, `${TEMPLATE}.spec.volumes`),
];

function reservedNames(spec: Parts): Problem[] {
  const pod = spec.podTemplateSpec?.spec;
  const all = [
    ...placed(pod?.initContainers, `${TEMPLATE}.spec.initContainers`),
    ...placed(pod?.containers, `${TEMPLATE}.spec.containers`),
  ];
  return [
    ...theirVolumes(spec).filter(({ name }) => ourVolumes(spec).includes(name)),
    ...all.filter(({ name }) => spec.pgpassSecretRef && name === PGPASS.init),
  ].map(({ name, place }) => ({ place, cause: `the name "${name}" is reserved` }));
}

function mountProblems(spec: Parts): Problem[] {
  const given = spec.podTemplateSpec?.spec?.containers ?? [];
  const index = given.findIndex(({ name }) => name === CONTAINER);
  const theirs = [
    ...placed(spec.volumeMounts, 'volumeMounts'),
    ...placed(given[index]?.volumeMounts, `${TEMPLATE}.spec.containers[${index}].volumeMounts`),
  ];
  const volumes = new Set([...ourVolumes(spec), ...theirVolumes(spec).map(({ name }) => name)]);
  const taken = new Set([CONFIG.path, ...(spec.pgpassSecretRef ? [PGPASS.path] : [])]);
  return theirs.flatMap(({ name, mountPath, place }) => {
    const path = cleanPath(mountPath);
    if (taken.has(path)) return { place, cause: `there is already a mount at ${path}` };
    taken.add(path);
    return volumes.has(name) ? [] : { place, cause: `there is no volume "${name}"` };
  });
}

function cleanPath(path: string): string {
  const steps: string[] = [];
  for (const step of path.split('/')) {
    if (step === '..') steps.pop();
    else if (step !== '' && step !== '.') steps.push(step);
  }
  return `/${steps.join('/')}`;
}

/** The findings in the histories of 0.1.0 have no reason, and replay must read them as that version did. */
const INVALID_IN_OLD_HISTORIES =
  /failed to create typed patch object|Deployment\.apps "[^"]*" is invalid.*spec\.template|unrecognized type|quantities must match/;

/** Whether the API server has found the Deployment invalid. Its other refusals may pass. */
export function rejectsSpec(found: Finding): boolean {
  if (!blocks(found) || found.check !== 'dry-run') return false;
  if (!found.reason) return INVALID_IN_OLD_HISTORIES.test(found.message);
  return found.reason === 'invalid' && found.object.startsWith('Deployment/');
}

/** The API server's verdict on the Deployment, as a problem of the part of the spec that it is about. */
export function problemFromServer(answer: string, given: unknown): Problem {
  const spec = parts.safeParse(given).data;
  const list = /\.(volumes|volumeMounts)\b/.exec(answer)?.[1];
  if (list && listAt(spec, list).length > 0) return { place: list, cause: answer };
  return { place: spec?.podTemplateSpec ? TEMPLATE : 'spec', cause: answer };
}
