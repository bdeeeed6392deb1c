// What a client cannot find out alone, since it holds no key and need not share the workers' view of the store.
import type * as z from 'zod';
import type { KnownCluster } from '../model/api/resources.js';
import type { recipient } from '../model/release/reads.js';
import type { ArtifactRef } from '../model/run/artifact.js';
import { comparison } from '../model/run/run-id.js';
import { validated } from './boundary.js';
import { activities } from './profiles.js';

export async function compareInput(input: unknown): Promise<{ same?: boolean }> {
  return { same: await activities('read', 'Compare the input').compareInput(validated(comparison, input)) };
}

/** Resolves to a report that the worker has just written, for the caller to look for in its own store. */
export async function checkStore(): Promise<ArtifactRef> {
  return activities('read', 'Check the artifact store').checkStore();
}

export async function readPublicKey(): Promise<z.infer<typeof recipient>> {
  return activities('read', "Read the workers' public key", { quick: true }).readPublicKey();
}

export async function listClusters(): Promise<KnownCluster[]> {
  return activities('read', 'Find the clusters', { quick: true }).describeClusters();
}
