import { WindlassError } from '../../model/failure.js';
import { type RegistrySettings, registrySettings } from '../../model/registry/resource.js';
import type { Dependencies } from '../dependencies.js';

export type SettledRegistrySettings = RegistrySettings & { cluster: string };

/**
 * A registry runs any pod that its spec describes, under the registries' policy. Where requests are restricted, that
 * would be a way round the restriction, so there the configuration has to ask for registries.
 */
export function readRegistrySettings({ config, clusters }: Dependencies): SettledRegistrySettings {
  const settings = config.registries ?? registrySettings.parse({});
  const { cluster, taskQueue } = clusters.route(settings.cluster);
  const { approval, namespaces, servers } = clusters.policy(cluster, 'request');
  if (!config.registries && (approval ?? namespaces ?? servers)) {
    throw new WindlassError(
      'PolicyDenied',
      `cluster ${cluster} has a policy: add a "registries" section to serve registries there`,
    );
  }
  if (taskQueue)
    throw new WindlassError(
      'InvalidInput',
      `registries of cluster ${cluster} belong on its task queue, ${taskQueue}`,
    );
  return { ...settings, cluster };
}
