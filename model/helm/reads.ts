import * as z from 'zod';
import { recipient } from '../release/reads.js';
import { importRequest } from '../run/request.js';
import type { HelmRevision } from './record.js';

/** The input of the `readHelm` workflow, whose result is a report: a `HelmAnswer` that is sealed to `sealTo`. */
export const readHelmRequest = importRequest.pick({ version: true, namespace: true, cluster: true }).extend({
  name: importRequest.shape.name.optional(),
  sealTo: recipient,
});
export type ReadHelmRequest = z.infer<typeof readHelmRequest>;

export interface HelmAnswer {
  cluster: string;
  /** Without a name: all Helm releases of the namespace. With one: that one, unless an import has retired it. */
  releases: {
    name: string;
    revisions: number;
    /** Of the Secret or ConfigMap of the last revision. */
    uid: string;
    /** The revision in force, if it was asked for by name and the worker may show secrets. */
    source?: HelmRevision;
  }[];
}
