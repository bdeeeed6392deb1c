import { containerStatuses } from '../../model/health/pod-trouble.js';
import {
  byOwner,
  currentPods,
  currentReplicaSet,
  hasPods,
  type RootCause,
  rootCausesOf,
} from '../../model/health/revision.js';
import { podHealth } from '../../model/health/built-in.js';
import { at, display, identity, type KubeObject } from '../../model/kubernetes/object.js';
import { Masker, secretData } from '../../model/mask/masker.js';
import { mentionsOf } from '../../model/preflight/demands.js';
import type { Failure } from '../../model/run/status.js';
import { unlessForbidden } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';
import type { CallOptions } from '../kubernetes/requester.js';
import type { ListQuery } from '../kubernetes/requests.js';
import type { Observed } from './observe.js';
import { podQueries } from './trouble-watch.js';

export interface HealthFault {
  entry: Observed;
  cause?: RootCause;
}

export type HealthFailure = Omit<Failure, 'cluster'> & { object: string };

/** Failures past this many are named with their cause, but get no events or logs. */
const WITH_EVIDENCE = 20;

/** Says why each object is not healthy. Whatever cannot be read within `budgetMs` is left out. */
export async function diagnose(
  cluster: Cluster,
  faults: readonly HealthFault[],
  budgetMs: number,
  cancelled?: AbortSignal,
): Promise<HealthFailure[]> {
  if (faults.length === 0) return [];
  // Pods and events, and then logs, each get the budget: a slow list should not cost the log.
  const bounded = () => ({ signal: abortedAfter(budgetMs, cancelled), retryMs: 0 });
  const call = bounded();
  const read = async (queries: ListQuery[]) =>
    (await Promise.all(queries.map((query) => cluster.list(query, call).catch(() => [])))).flat();
  const workloads = faults.flatMap(({ entry }) => (entry.live && hasPods(entry.live) ? [entry.live] : []));
  const namespaces = new Set(
    faults.slice(0, WITH_EVIDENCE).map(({ entry }) => entry.ref.metadata.namespace ?? 'default'),
  );
  const warnings = { apiVersion: 'v1', kind: 'Event', fieldSelector: 'type=Warning' };
  const [children, events] = await Promise.all([
    read(podQueries(workloads)),
    read([...namespaces].map((namespace) => ({ ...warnings, namespace }))),
  ]);
  const owned = byOwner(children);

  const explain = async ({ entry, cause: known }: HealthFault, place: number): Promise<HealthFailure> => {
    const { live } = entry;
    const workload =
      live && hasPods(live) && (entry.uid ?? live.metadata.uid) === live.metadata.uid ? live : undefined;
    const cause = known ?? (workload && rootCausesOf(workload, owned, events)[0]);
    const pod = cause?.object ?? (workload && worstOf(currentPods(workload, owned)));
    const failure = { object: display(entry.ref), ...verdictOn(entry, cause, pod) };
    if (place >= WITH_EVIDENCE) return failure;
    const lines = warningLines(events, [live, workload && currentReplicaSet(workload, owned), pod]);
    const withEvents = (shown: string[]) => (shown.length > 0 ? { ...failure, events: shown } : failure);
    if (pod?.kind !== 'Pod') return withEvents(lines);
    const [logs, mask] = await Promise.all([
      lastLogLines(cluster, pod, cause?.container, bounded()),
      secretMask(cluster, pod, bounded()),
    ]);
    if (!mask) return failure;
    return { ...withEvents(lines.map(mask)), ...(logs && { logs: mask(logs) }) };
  };
  const failures = await Promise.all(faults.map(explain));
  cancelled?.throwIfAborted();
  return failures;
}

/** Not `AbortSignal.timeout`: Node 20 collects one that only `AbortSignal.any` refers to, and it then never fires. */
function abortedAfter(budgetMs: number, cancelled?: AbortSignal): AbortSignal {
  const late = new AbortController();
  setTimeout(() => late.abort(), budgetMs).unref();
  return cancelled ? AbortSignal.any([late.signal, cancelled]) : late.signal;
}

/** A failed pod before one that is merely not ready, and the newest of those. */
function worstOf(pods: KubeObject[]): KubeObject | undefined {
  const rank = (pod: KubeObject) =>
    `${Number(at(pod, 'status', 'phase') === 'Failed')} ${pod.metadata.creationTimestamp}`;
  return pods
    .filter((pod) => podHealth(pod).state !== 'healthy')
    .sort((a, b) => rank(b).localeCompare(rank(a)))[0];
}

function verdictOn(
  { health, live, patient }: Observed,
  cause: RootCause | undefined,
  pod: KubeObject | undefined,
) {
  const detail = cause?.message ?? (pod && podHealth(pod).message);
  const aboutPod =
    pod && pod.metadata.uid !== live?.metadata.uid
      ? `${pod.kind} ${pod.metadata.name}: ${detail}`
      : undefined;
  const inFull = aboutPod ? `${health.message}; ${aboutPod}` : (cause?.message ?? health.message);
  if (health.state === 'failed' && health.final) return { reason: health.reason, message: inFull };
  if (cause && !(patient && cause.kind === 'missing-secret')) {
    return { reason: cause.reason, message: aboutPod ?? cause.message };
  }
  return { reason: health.state === 'failed' && !cause ? health.reason : 'Timeout', message: inFull };
}

const EVENTS = 5;
const LOG = { tailLines: 20, limitBytes: 64 * 1024 };

/** The latest warnings about these objects, oldest first. */
function warningLines(events: readonly KubeObject[], about: (KubeObject | undefined)[]): string[] {
  const uids = about.flatMap((object) => object?.metadata.uid ?? []);
  const timeOf = (event: KubeObject) =>
    String(at(event, 'series', 'lastObservedTime') ?? event.lastTimestamp ?? event.eventTime);
  const lines = events
    .filter((event) => uids.includes(at(event, 'involvedObject', 'uid') ?? ''))
    .sort((a, b) => timeOf(a).localeCompare(timeOf(b)))
    .map((event) => `${String(event.reason)}: ${String(event.message)}`);
  return [...new Set(lines)].slice(-EVENTS);
}

/** Of the named container, or else of the one that failed or is not ready. Empty if there is none to be had. */
async function lastLogLines(
  cluster: Cluster,
  pod: KubeObject,
  name: string | undefined,
  call: CallOptions,
): Promise<string> {
  const statuses = containerStatuses(pod);
  const status =
    statuses.find((one) => (name ? one.name === name : one.state?.terminated?.exitCode)) ??
    statuses.find(({ ready }) => !ready) ??
    statuses.at(-1);
  if (!status || (status.state?.waiting && !status.lastState?.terminated)) return '';
  const read = (previous: boolean) =>
    cluster.logs(pod, { ...call, ...LOG, container: status.name, previous }).catch(() => '');
  return wholeLines((await read(false)) || (status.restartCount ? await read(true) : ''), LOG.limitBytes);
}

/** A line that the byte limit cut may end in half a secret, which no mask would match. */
export function wholeLines(log: string, limitBytes: number): string {
  return (Buffer.byteLength(log) < limitBytes ? log : log.slice(0, log.lastIndexOf('\n') + 1)).trimEnd();
}

/** Hides the values of the Secrets that a pod reads, which programs print. Undefined if they could not be read in time. */
export async function secretMask(
  cluster: Cluster,
  pod: KubeObject,
  call: CallOptions,
): Promise<((text: string) => string) | undefined> {
  const mentioned = mentionsOf(at(pod, 'spec') ?? {}, pod.metadata.namespace ?? '');
  const refs = new Map(mentioned.filter(({ kind }) => kind === 'Secret').map((ref) => [identity(ref), ref]));
  try {
    const secrets = await Promise.all(
      [...refs.values()].map((ref) => cluster.get(ref, call).catch(unlessForbidden)),
    );
    const masker = new Masker([pod], secretData(secrets));
    return (text) => masker.text(text);
  } catch {
    return undefined;
  }
}
