import type { WatchEvent } from '../activities/kubernetes/watch.js';
import { readRegistrySettings, type SettledRegistrySettings } from '../activities/registry/settings.js';
import { canonical } from '../model/data/canonical.js';
import { messageOf } from '../model/failure.js';
import { at, type Fields, identity, listAt } from '../model/kubernetes/object.js';
import { substance } from '../model/plan/diff.js';
import { CHILDREN } from '../model/registry/objects.js';
import { PGPASS } from '../model/registry/pod.js';
import { REGISTRY } from '../model/registry/resource.js';
import { secretsInRegistry } from '../model/registry/secrets.js';
import { validateRegistry } from '../model/registry/validate.js';
import { OWNER, type ResourceName, workflowIdOf } from '../model/controller/kind.js';
import type { ApplyMessage } from '../model/controller/messages.js';
import { refusedSpec, withFixInCause } from '../model/controller/refused-spec.js';
import type { Host, Stop } from './services.js';
import { observeSignaller, watchChildren } from './watch/children.js';
import { keepWatching, startWatches, type WatchHost } from './watch/host.js';
import { watchResources } from './watch/resources.js';

/** Watches on behalf of MCP registries: their resources, their objects, and their pgpass Secrets. */
export async function registries(host: Host): Promise<Stop | undefined> {
  const { deps, log, watch, taskQueue } = host;
  if (host.embedded || !(watch || deps.config.registries)) return undefined;
  // A worker that watches for its tenants or followers takes over no other kind unless it is asked to.
  if (!deps.config.registries && (deps.config.tenants || deps.config.followers?.resources)) return undefined;
  let settings: SettledRegistrySettings;
  try {
    settings = readRegistrySettings(deps);
  } catch (error) {
    if (deps.config.registries) throw error;
    log.info('MCP registries are not served', { cause: messageOf(error) });
    return undefined;
  }

  const { namespaces } = settings;
  return startWatches(host, settings, { kind: REGISTRY, taskQueue }, (watchHost) =>
    Promise.all([
      watch && watchResources(watchHost, { namespaces, specToSend }),
      watchPgpassSecrets(watchHost, namespaces ?? [undefined], watch),
      watchChildren(watchHost, {
        namespaces,
        kinds: Object.entries(CHILDREN).map(([kind, apiVersion]) => ({ kind, apiVersion })),
        digest: (object) => canonical([substance(object), object.status]),
      }),
    ]),
  );
}

/** What is invalid may hold a secret where none is looked for, so it stays behind too. */
function specToSend({ name }: ResourceName, { spec }: ApplyMessage): Fields {
  const checked = validateRegistry(name, spec);
  if ('problems' in checked) return refusedSpec(checked.problems);
  const secrets = secretsInRegistry(checked.spec);
  return secrets.length > 0 ? refusedSpec(secrets.map(withFixInCause)) : checked.spec;
}

/**
 * One narrow watch for each Secret that a registry names, so that no worker holds a cluster's Secrets in memory. The
 * names come from the resources and, for a registry that has none, from its Deployment.
 */
async function watchPgpassSecrets(
  host: WatchHost,
  namespaces: (string | undefined)[],
  resources: boolean,
): Promise<void> {
  const signalObserve = observeSignaller(host);
  const open = new Map<string, { secret: string; stop: AbortController }>();
  const follow = ({ type, object }: WatchEvent, workflowId?: string, secret?: string): void => {
    const key = identity(object);
    const wanted = type === 'deleted' ? undefined : secret;
    if (open.get(key)?.secret === wanted) return;
    open.get(key)?.stop.abort();
    open.delete(key);
    if (!wanted || !workflowId || !/^[a-z0-9.-]+$/.test(wanted)) return;
    const stop = new AbortController();
    open.set(key, { secret: wanted, stop });
    const query = {
      apiVersion: 'v1',
      kind: 'Secret',
      namespace: object.metadata.namespace,
      fieldSelector: `metadata.name=${wanted}`,
      metadataOnly: true,
    };
    void keepWatching({ ...host, signal: AbortSignal.any([host.signal, stop.signal]) }, query, () =>
      signalObserve(workflowId),
    );
  };
  const onResource = (change: WatchEvent): void => {
    const { namespace = '', name } = change.object.metadata;
    const secret = at<string>(change.object, 'spec', 'pgpassSecretRef', 'name');
    follow(change, workflowIdOf(REGISTRY, { namespace, name }), secret);
  };
  const onDeployment = (change: WatchEvent): void => {
    const { metadata } = change.object;
    const volume = listAt(change.object, 'spec', 'template', 'spec', 'volumes').find(
      ({ name }) => name === PGPASS.secretVolume,
    );
    if (!metadata.ownerReferences)
      follow(change, metadata.annotations?.[OWNER.id], at(volume, 'secret', 'secretName'));
  };
  const labelSelector = `${OWNER.type}=${REGISTRY.workflowType}`;
  const { apiVersion, kind } = REGISTRY;
  const watches = namespaces.flatMap((namespace) => [
    keepWatching(host, { apiVersion: 'apps/v1', kind: 'Deployment', namespace, labelSelector }, onDeployment),
    ...(resources ? [keepWatching(host, { apiVersion, kind, namespace }, onResource)] : []),
  ]);
  await Promise.all(watches);
}
