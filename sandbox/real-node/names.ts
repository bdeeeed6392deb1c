// What the tests and the inside of the node agree on. The addresses exist only in the node's own network.

/** The kubeconfig context of the cluster with the real node. */
export const REAL = 'real';

export const NODE_ADDRESS = '10.244.0.1';
export const API_PORT = 6443;
export const POD_RANGE = '10.244.0.0/24';
export const SERVICE_RANGE = '10.96.0.0/16';

/**
 * The node's registries, and the ports on its loopback at which it finds them. The first is a docker-registry that
 * holds the BusyBox image. Nothing answers for the others until a test's pod does. Only the node can resolve
 * these names, so the worker, which is offline, asks neither.
 */
export const REGISTRY = { name: 'registry.test', port: 5000 };
export const SPARE_REGISTRIES = [
  { name: 'spare.test', port: 5001 },
  { name: 'other-spare.test', port: 5002 },
] as const;

/** The node has these from the start. Each holds BusyBox, and the users `app` (1000) and `postgres` (999). */
export const IMAGES = {
  busybox: `${REGISTRY.name}/busybox:1`,
  postgres: `${REGISTRY.name}/postgres:1`,
  kubectl: `${REGISTRY.name}/kubectl:1`,
};
