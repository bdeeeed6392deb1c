import type { RunItem } from '../../model/api/runs.js';

const VERBS: Record<string, string> = {
  deploy: 'Deploy',
  rollback: 'Roll back',
  destroy: 'Destroy',
  importHelm: 'Import',
  forget: 'Forget',
};

/** `Deploy shop to prod`. */
export function runTitle(
  { type, release, id }: Pick<RunItem, 'type' | 'release' | 'id'>,
  environment?: string,
): string {
  if (!release) return id;
  const what = `${VERBS[type] ?? type} ${release.name}`;
  return environment ? `${what} ${type === 'deploy' ? 'to' : 'in'} ${environment}` : what;
}
