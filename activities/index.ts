import type { Dependencies } from './dependencies.js';
import { describeWorker } from './describe-worker.js';
import { asActivities } from './lifecycle.js';
import { render } from './render/render.js';
import { notify } from './notify/notify.js';

const functions = {
  describeWorker,
  render,
  notify,
};

/** Each activity is a function of the dependencies and one input. This is the same list, as workflows call it. */
export type Activities = {
  [Name in keyof typeof functions]: (typeof functions)[Name] extends (
    deps: Dependencies,
    ...input: infer Input
  ) => infer Result
    ? (...input: Input) => Promise<Awaited<Result>>
    : never;
};

export function createActivities(deps: Dependencies): Activities {
  return asActivities(deps, functions) as Activities;
}
