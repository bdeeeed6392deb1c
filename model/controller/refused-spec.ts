// A resource's spec that must not reach history. Its workflow gets the problems in its place, and shows them in the status.
import * as z from 'zod';
import type { Problem } from '../failure.js';
import type { Fields } from '../kubernetes/object.js';
import { shortened } from './status.js';

/** Inside the spec, so that a worker of an earlier release also finds it invalid. */
const REFUSED = 'windlass.dev/refused';
const MOST_PROBLEMS = 20;

const refused = z.object({ [REFUSED]: z.array(z.object({ place: z.string(), cause: z.string() })).min(1) });

export function refusedSpec(problems: Problem[]): Fields {
  const first = problems.slice(0, MOST_PROBLEMS);
  return {
    [REFUSED]: first.map(({ place, cause }) => ({ place: shortened(place), cause: shortened(cause) })),
  };
}

export function refusalIn(spec: unknown): Problem[] | undefined {
  return refused.safeParse(spec).data?.[REFUSED];
}

/** For a status or a dead letter, which shows only places and causes. */
export function withFixInCause({ place, cause, fix }: Problem): Problem {
  return { place, cause: fix ? `${cause}: ${fix}` : cause };
}
