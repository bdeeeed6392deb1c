import { InvalidArgumentError } from 'commander';
import { invalidInput, isWindlassError } from '../../model/failure.js';

/** For a flag that may be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For a flag that may also hold several values with commas between. */
export function listed(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(',')];
}

export function pairs(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = value.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Expected NAME=VALUE.');
  return { ...earlier, [value.slice(0, at)]: value.slice(at + 1) };
}

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError('Expected a whole number from 1.');
  return Number(value);
}

export function wholeNumber(value: string): number {
  if (!/^\d{1,9}$/.test(value)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(value);
}

export function runId(value: string): string {
  if (!/^[^\p{Cc}]{1,255}$/u.test(value))
    throw new InvalidArgumentError('Expected 1 to 255 printable characters.');
  return value;
}

const FLAGS: Record<string, string> = {
  name: '--name',
  namespace: '--namespace',
  cluster: '--context',
  environment: 'ENV',
  targets: '--target',
  checks: '--check',
  every: '--every',
  'git.url': '--git',
  'git.ref': '--git-ref',
  timeout: '--timeout',
  failureGrace: '--failure-grace',
  settle: '--settle',
  deleteProtected: '--delete-protected',
  imageTag: '--image-tag',
  imageDigests: '--image-digest',
  message: '--message',
  requestedBy: 'WINDLASS_USER',
};

/** The client names a bad option by its field. On the command line it is named by its flag. */
export async function inFlagTerms<T>(check: () => T | Promise<T>): Promise<T> {
  try {
    return await check();
  } catch (error) {
    if (!isWindlassError(error) || error.type !== 'InvalidInput' || error.problems.length === 0) throw error;
    const flagOf = (place: string): string | undefined =>
      FLAGS[place.replace(/\[\d+\]$|(?<=^imageDigests)\..*/, '')];
    throw invalidInput(
      ...error.problems.map((problem) => ({ ...problem, place: flagOf(problem.place) ?? problem.place })),
    );
  }
}
