import * as z from 'zod';
import { duration } from '../text/duration.js';
import type { KubeObject } from '../kubernetes/object.js';
import { namespaceName, type Release } from '../release/release.js';
import { loopSettings } from '../controller/settings.js';
import { statusCondition } from '../controller/status.js';
import { crdOf } from '../controller/crd.js';
import type { ResourceKind, ResourceName } from '../controller/kind.js';
import { applyMessage, deleteMessage } from '../controller/messages.js';

export const REGISTRY: ResourceKind = {
  apiVersion: 'toolhive.stacklok.dev/v1beta1',
  kind: 'MCPRegistry',
  finalizer: 'mcpregistry.toolhive.stacklok.dev/finalizer',
  workflowType: 'mcpRegistry',
  idPrefix: 'registry',
};

const open = z.record(z.string(), z.unknown());

/** As lenient as ToolHive's own CRD: what is wrong beyond this is reported in the status. */
export const registrySpec = z.object({
  configYAML: z.string().min(1).describe("The registry server's configuration, passed on unread."),
  displayName: z.string().optional(),
  volumes: z.array(open).optional(),
  volumeMounts: z.array(open).optional(),
  pgpassSecretRef: z.object({ name: z.string().optional(), key: z.string().optional() }).optional(),
  podTemplateSpec: open.optional(),
  imagePullSecrets: z.array(z.object({ name: z.string().optional() })).optional(),
});
export type RegistrySpec = z.infer<typeof registrySpec>;

export const registryStatus = z.object({
  phase: z.enum(['Pending', 'Ready', 'Failed', 'Terminating']),
  message: z.string(),
  url: z.string().optional(),
  readyReplicas: z.int(),
  observedGeneration: z.int(),
  conditions: z.array(statusCondition),
});
export type RegistryStatus = z.infer<typeof registryStatus>;

/** The input of the `mcpRegistry` workflow. */
export const registryInput = z.strictObject({
  namespace: namespaceName,
  name: z.string().regex(/^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/, 'expected a Kubernetes name'),
  carried: z
    .looseObject({ format: z.literal(1), retired: z.array(z.string()), unwritten: z.array(z.unknown()) })
    .optional()
    .describe('Set by the workflow when it continues as new.'),
});

// A caller with no resource behind it may leave these out: its messages then count in the order of their arrival.
export const applyRegistry = applyMessage.partial({ uid: true, generation: true });
export const deleteRegistry = deleteMessage.partial({ uid: true, generation: true });

/** The `registries` section of the worker's configuration. */
export const registrySettings = z.strictObject({
  cluster: z.string().min(1).optional().describe("Default: the worker's default cluster."),
  namespaces: z
    .array(namespaceName)
    .min(1)
    .optional()
    .describe('The namespaces that are served. Default: all.'),
  image: z.string().min(1).default('ghcr.io/stacklok/thv-registry-api:v1.3.0'),
  initImage: z
    .string()
    .min(1)
    .default('cgr.dev/chainguard/busybox:latest')
    .describe('Copies the pgpass file.'),
  imagePullSecrets: z.array(z.string().min(1)).default([]),
  observeEvery: duration.default('10m').describe('How often a registry reconciles, besides the watch.'),
  ...loopSettings,
});
export type RegistrySettings = z.infer<typeof registrySettings>;

export function releaseOf({ namespace, name }: ResourceName): Release {
  return { namespace, name: `mcpregistry.${name}` };
}

export function registryCrd(): KubeObject {
  return crdOf({
    kind: REGISTRY,
    plural: 'mcpregistries',
    spec: registrySpec,
    status: registryStatus.partial(),
    columns: [
      { name: 'Status', type: 'string', jsonPath: '.status.phase' },
      { name: 'Replicas', type: 'integer', jsonPath: '.status.readyReplicas' },
      { name: 'URL', type: 'string', jsonPath: '.status.url' },
    ],
  });
}
