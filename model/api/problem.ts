import * as z from 'zod';
import type { FailureType } from '../failure.js';

/** The failures that only a server has. */
export type RefusalType = 'Unauthenticated' | 'TooLarge' | 'RateLimited' | 'Unexpected';

export const HTTP_STATUS: Record<FailureType | RefusalType, number> = {
  InvalidInput: 400,
  Unauthenticated: 401,
  PolicyDenied: 403,
  NotFound: 404,
  Conflict: 409,
  Fenced: 409,
  TooLarge: 413,
  Refused: 422,
  ToolMissing: 422,
  Unreadable: 422,
  NewerFormat: 422,
  RateLimited: 429,
  Unexpected: 500,
  Unreachable: 503,
  NoWorker: 503,
};

export const inputProblems = z.array(
  z.object({ place: z.string(), cause: z.string(), fix: z.string().optional() }),
);

/** RFC 9457. */
export const apiProblem = z.object({
  type: z.string().describe(`One of ${Object.keys(HTTP_STATUS).join(', ')}.`),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  retryable: z.boolean(),
  problems: inputProblems,
});
export type ApiProblem = z.infer<typeof apiProblem>;
