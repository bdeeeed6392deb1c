import { applyStep, awaitStep, pruneStep, runHooks } from './apply/steps.js';
import type { Dependencies } from './dependencies.js';
import { readRegistrySettings } from './registry/settings.js';
import { checkStore, describeClusters, describeWorker, readPublicKey } from './describe-worker.js';
import { asActivities } from './lifecycle.js';
import { observeRegistry, registryFromRecord } from './registry/observation.js';
import { makePlan } from './plan/make-plan.js';
import { awaitUnchanged, confirmStage } from './wait/recheck.js';
import { readDiff, readHistory, readReleases, readRevision } from './read/activities.js';
import { readLastWrite, routeClusters } from './release/inspect.js';
import { acquireLease, awaitLease } from './release/acquire.js';
import { commitRevision } from './release/commit.js';
import { loadRevision, loadRevisionForUndo } from './release/load-revision.js';
import { readClusterFacts } from './render/remote-facts.js';
import { render } from './render/render.js';
import { confirmOrigin, findOrigins, readOrigin } from './promote/origin.js';
import { renderAgain } from './render/stack.js';
import { compareInput } from './render/fetch.js';
import { loadHelmRelease } from './helm/import.js';
import { readHelmReleases } from './helm/read.js';
import { retireStep, transferStep } from './helm/steps.js';
import { notify } from './notify/notify.js';
import { inspectDrift } from './scan/drift.js';
import { scanCluster } from './scan/scan.js';
import { admitChecks, measure } from './gates/measure.js';
import { recordVerdict } from './gates/verdict.js';
import { runTests } from './verify/run-tests.js';
import { writeBack } from './controller/write-back.js';
import * as follow from './follow/index.js';
import * as tenant from './tenant/index.js';

const functions = {
  inspectDrift,
  scanCluster,
  describeWorker,
  describeClusters,
  readRegistrySettings,
  observeRegistry,
  registryFromRecord,
  routeClusters,
  loadRevision,
  loadRevisionForUndo,
  makePlan,
  acquireLease,
  awaitLease,
  applyStep,
  runHooks,
  awaitStep,
  pruneStep,
  transferStep,
  retireStep,
  loadHelmRelease,
  readHelmReleases,
  commitRevision,
  confirmStage,
  runTests,
  admitChecks,
  measure,
  recordVerdict,
  awaitUnchanged,
  readHistory,
  readReleases,
  readRevision,
  readDiff,
  readLastWrite,
  render,
  renderAgain,
  readClusterFacts,
  findOrigins,
  readOrigin,
  confirmOrigin,
  compareInput,
  checkStore,
  readPublicKey,
  notify,
  writeBack,
  ...follow,
  ...tenant,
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
