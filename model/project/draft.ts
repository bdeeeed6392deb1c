import { type Fields, isFields } from '../kubernetes/object.js';

/** A source that was found in a folder, as windlass.yaml would name it. */
export interface Found {
  path: string;
  source: Fields;
  environment?: string;
}

const ENVIRONMENT = /^(dev|development|local|qa|uat|stage|staging|preprod|prod|production)$/;
const HOLDS_ENVIRONMENTS = /^(overlays|environments|envs)$/;

/** A valid name, made of a folder's. */
export function nameFrom(text: string): string {
  const name = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 40);
  return name.replace(/^-|-$/g, '') || 'app';
}

/** The environment that a path is for, going by the usual names of folders. */
export function environmentOf(path: string): string | undefined {
  return path
    .split('/')
    .find((name, index, all) => ENVIRONMENT.test(name) || HOLDS_ENVIRONMENTS.test(all[index - 1] ?? ''));
}

/** A release that is one chart and nothing else gives the chart its name, which most charts give their objects. */
export function namedAsHelmWould(name: string, found: Found[]): Found[] {
  const isOneChart = found.every(({ path, source }) => path === found[0]?.path && isFields(source.helm));
  if (!isOneChart || nameFrom(name) !== name) return found;
  return found.map((one) => ({ ...one, source: { helm: { ...(one.source.helm as Fields), name } } }));
}

/** A project file for what was found. Each environment gets a namespace of its own. */
export function draftProject(name: string, found: readonly Found[]): Fields {
  const sourcesOf = (environment?: string): Fields => {
    const sources = found.filter((one) => one.environment === environment).map(({ source }) => source);
    return sources.length > 0 ? { sources } : {};
  };
  const named = [...new Set(found.flatMap(({ environment }) => environment ?? []))].sort();
  const environments = (named.length > 0 ? named : ['dev']).map((environment) => [
    environment,
    { namespace: `${nameFrom(name)}-${nameFrom(environment).slice(0, 20)}`, ...sourcesOf(environment) },
  ]);
  return { version: 1, name, ...sourcesOf(), environments: Object.fromEntries(environments) };
}
