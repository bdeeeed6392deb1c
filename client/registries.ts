import { invalidInput, parseInput } from '../model/failure.js';
import {
  REGISTRY,
  registryInput,
  type RegistrySpec,
  type RegistryStatus,
} from '../model/registry/resource.js';
import { secretsInRegistry } from '../model/registry/secrets.js';
import { validateRegistry } from '../model/registry/validate.js';
import type { ResourceName } from '../model/controller/kind.js';
import { RESOURCE_MESSAGES } from '../model/controller/messages.js';
import { type Address, locate, signalOrStart } from './addresses.js';
import { ifFound, translated } from './errors.js';
import type { Backend } from './backend.js';
import { requireWorker } from './workers.js';

/** MCP registries without a custom resource. One that has a resource is changed through that resource only. */
export interface Registries {
  /** Creates or changes a registry, unless its spec spells out a secret. Resolves once Temporal has the spec; `get` says what came of it. */
  apply(registry: ResourceName & { spec: RegistrySpec }): Promise<void>;
  /** Undefined until the first reconcile of a new registry, and once one has been removed. */
  get(registry: ResourceName): Promise<RegistryStatus | undefined>;
  delete(registry: ResourceName): Promise<void>;
}

export function registriesOf(backend: Backend): Registries {
  const { temporal, taskQueue } = backend;
  const addressOf = ({ namespace, name }: ResourceName): Address => ({
    namespace,
    name,
    kind: REGISTRY,
    taskQueue,
  });
  const send = async (name: ResourceName, signal: string, message: object): Promise<void> => {
    const address = addressOf(parseInput(registryInput.pick({ namespace: true, name: true }), name));
    await requireWorker(backend);
    await translated(signalOrStart(temporal, address, [signal, message]));
  };
  return {
    async apply({ spec, ...registry }) {
      const checked = validateRegistry(registry.name, spec);
      if ('problems' in checked) throw invalidInput(...checked.problems);
      const secrets = secretsInRegistry(checked.spec);
      if (secrets.length > 0) throw invalidInput(...secrets);
      await send(registry, RESOURCE_MESSAGES.apply, checked);
    },
    async get(registry) {
      const { run: handle } = await translated(locate(temporal, addressOf(registry)));
      if (!handle) return undefined;
      const query = (): Promise<RegistryStatus | null> => handle.query(RESOURCE_MESSAGES.status);
      const status = await ifFound(temporal.withDeadline(Date.now() + 3 * backend.connectTimeoutMs, query));
      // A workflow that the worker refused to serve has no status, and its failure says why.
      if (status === null && (await ifFound(handle.describe()))?.status.name === 'FAILED')
        await ifFound(handle.result());
      return status ?? undefined;
    },
    delete: (registry) => send(registry, RESOURCE_MESSAGES.delete, {}),
  };
}
