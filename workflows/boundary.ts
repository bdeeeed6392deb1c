import { ApplicationFailure, TemporalFailure, upsertSearchAttributes } from '@temporalio/workflow';
import type { z } from 'zod';
import { type Caller, checkRequestHash } from '../model/access/attestation.js';
import { WindlassError, messageOf, parseInput } from '../model/failure.js';
import type { SearchAttributeName } from '../model/run/messages.js';

/** Callers in other languages bypass our client. Bad input fails the workflow at once, with the field named. */
export function validated<S extends z.ZodType>(schema: S, input: unknown): z.output<S> {
  return refusing(() => {
    const request = parseInput(schema, input);
    const { caller } = request as { caller?: Caller };
    if (caller) checkRequestHash(input, caller);
    return request;
  });
}

/** Runs a check of the model. Thrown as it is, its refusal would fail the workflow's task, again and again. */
export function refusing<T>(check: () => T): T {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof WindlassError)) throw error;
    throw ApplicationFailure.nonRetryable(error.message, error.type, error.problems);
  }
}

/** The innermost cause of a failed activity or child. Anything else is a bug, and is thrown on to fail the task. */
export function causeOf(error: unknown): { reason: string; message: string } {
  if (!(error instanceof TemporalFailure)) throw error;
  let cause: Error = error;
  while (!(cause instanceof ApplicationFailure) && cause.cause instanceof Error) cause = cause.cause;
  return {
    reason: (cause instanceof ApplicationFailure && cause.type) || cause.name,
    message: messageOf(cause),
  };
}

/** Only for a namespace that has the attributes: see `describeWorker`. */
export function setSearchAttributes(values: Partial<Record<SearchAttributeName, string>>): void {
  upsertSearchAttributes(
    Object.entries(values).map(([name, value]) => ({ key: { name, type: 'KEYWORD' as const }, value })),
  );
}
