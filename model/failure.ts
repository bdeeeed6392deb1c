import type { z } from 'zod';

/** The closed set of failures, and whether trying again can help. */
const RETRYABLE = {
  /** Bad usage, files or settings. Nothing was written. */
  InvalidInput: false,
  /** The id belongs to another request. Nothing was written. */
  Conflict: false,
  /** A program that Windlass needs is not installed, and could not be fetched. */
  ToolMissing: false,
  /** Temporal, a cluster, a store or a remote source did not answer. */
  Unreachable: true,
  /** No worker polls the task queue. */
  NoWorker: false,
  /** No such run, release, revision or tenant. */
  NotFound: false,
  /** The worker's policy forbids the request. */
  PolicyDenied: false,
  /** The API server gave a final no. */
  Refused: false,
  /** An artifact, a release record or a run is lost, damaged, or sealed to a key that this worker lacks. */
  Unreadable: false,
  /** Stored by a later version of Windlass. */
  NewerFormat: false,
  /** Another run has taken over the release. */
  Fenced: false,
} as const;

export type FailureType = keyof typeof RETRYABLE;

/** `TimeoutFailure` is Temporal's. What the store has lost, a new run renders again. */
const OUTAGES: readonly string[] = ['Unreachable', 'Unreadable', 'TimeoutFailure'] satisfies (
  FailureType | 'TimeoutFailure'
)[];

/** Whether a run's failure says nothing about what it deployed, so that another run of the same is worth a try. */
export function isOutage({ reason }: { reason: string }): boolean {
  return OUTAGES.includes(reason);
}

/** One mistake in the input: where it is (`k8s/api.yaml:12`, or a field's path), what is wrong, and what to do. */
export interface Problem {
  place: string;
  cause: string;
  fix?: string;
}

/** Crosses Temporal as an ApplicationFailure of the same `type`, with `problems` as its first detail. */
export class WindlassError extends Error {
  override readonly name = 'WindlassError';
  readonly retryable: boolean;

  constructor(
    readonly type: FailureType,
    message: string,
    readonly problems: Problem[] = [],
  ) {
    super(message);
    this.retryable = RETRYABLE[type];
  }
}

export function isFailureType(type: unknown): type is FailureType {
  return typeof type === 'string' && Object.hasOwn(RETRYABLE, type);
}

/** Goes by shape: the worker, the server and the sandbox are loaded outside the CLI's bundle, with their own copy of the class. */
export function isWindlassError(error: unknown): error is WindlassError {
  return error instanceof Error && 'problems' in error && 'type' in error && isFailureType(error.type);
}

export function invalidInput(...problems: Problem[]): WindlassError {
  const lines = problems.map(({ place, cause, fix }) => `${place}: ${cause}${fix ? `\n  fix: ${fix}` : ''}`);
  return new WindlassError('InvalidInput', lines.join('\n'), problems);
}

/** `spec.ports[0].name`, or `whole` for the empty path. */
export function fieldPath(path: readonly PropertyKey[], whole = ''): string {
  const text = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  return text.replace(/^\./, '') || whole;
}

export function problemsOf(error: z.ZodError, whole: string): Problem[] {
  return error.issues.flatMap((issue): Problem[] =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => ({
          place: fieldPath([...issue.path, key]),
          cause: 'unknown field',
          fix: 'check its spelling, or remove it',
        }))
      : [{ place: fieldPath(issue.path, whole), cause: issue.message }],
  );
}

/** Parses a value that came from outside, or throws InvalidInput naming every bad field. */
export function parseInput<S extends z.ZodType>(schema: S, value: unknown, whole = 'input'): z.output<S> {
  const result = schema.safeParse(value);
  if (!result.success) throw invalidInput(...problemsOf(result.error, whole));
  return result.data;
}

/** Refuses what a later version stored, by name, before anything tries to read it. */
export function checkFormat(what: string, found: unknown, known: number): void {
  if (typeof found === 'number' && found > known) {
    const message = `${what} has format version ${found}, and this Windlass reads up to ${known}: upgrade Windlass`;
    throw new WindlassError('NewerFormat', message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
