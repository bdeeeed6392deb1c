import type { Dependencies } from './dependencies.js';

export interface WorkerTraits {
  searchAttributes: boolean;
  notifies: boolean;
}

/** What a workflow must know of its worker, and cannot read for itself without losing determinism. */
export function describeWorker({ searchAttributes, config }: Dependencies): WorkerTraits {
  return { searchAttributes, notifies: config.notifications !== undefined };
}
