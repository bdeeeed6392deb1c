// Which Helm releases a deploy or an import takes over, and what it takes of them.
import { sameValue } from '../../model/data/canonical.js';
import * as say from '../../model/helm/findings.js';
import { entryOf, helmOrigins, inForce, membersOf } from '../../model/helm/history.js';
import { helmReleaseOf, isHelms, managedByOf, unmarked } from '../../model/helm/marks.js';
import { mayBeUnderWay } from '../../model/helm/record.js';
import { identity, type KubeObject, refOf } from '../../model/kubernetes/object.js';
import type { Finding } from '../../model/plan/finding.js';
import { type Handover, withTakenOver } from '../../model/plan/handover.js';
import { isHook, isJob } from '../../model/plan/hooks.js';
import { managersOf } from '../../model/plan/managers.js';
import { disowned, isOwnedBy, marked, otherOwner } from '../../model/plan/ownership.js';
import { installedCharts } from '../../model/release/inventory.js';
import type { InventoryEntry } from '../../model/release/record.js';
import { type Release, releaseKey } from '../../model/release/release.js';
import type { Bundle } from '../../model/render/bundle.js';
import type { RolloutOptions } from '../../model/run/request.js';
import { ANNOTATIONS } from '../../model/kubernetes/names.js';
import { renderedHash } from '../plan/hashes.js';
import { type Observation, readLive } from '../plan/observe.js';
import { type HelmHistory, readHelmHistory } from './history.js';
import { keepsNumbers, revisionsFrom } from './revisions.js';
import { isInstalled, listRevisions } from './storage.js';
import { applySetId } from '../release/shards.js';
import { reachOf } from '../../model/plan/removals.js';

export interface PlannedHandover {
  handover?: Handover;
  findings: Finding[];
  /** What the rest of the plan is to go by, if that is not what was observed. */
  seen?: Observation;
}

interface Scene {
  bundle: Bundle;
  options: RolloutOptions;
  seen: Observation;
}

/** A Helm release, with what exists of the objects that it has had. */
interface Candidate extends HelmHistory {
  live: Map<string, KubeObject>;
  unreadable: Observation['unreadable'];
}

export async function planTakeover(scene: Scene): Promise<PlannedHandover> {
  const { bundle, seen } = scene;
  const candidates = (await Promise.all(namesToTry(scene).map((helm) => look(scene, helm)))).flat();
  const taken = candidates.filter((candidate) => isTakenOver(scene, candidate));
  const findings = candidates.flatMap((candidate) =>
    secondCopies(scene, candidate, taken.includes(candidate)),
  );
  if (taken.length === 0) return { findings };

  const handover = { transfers: [], inventory: [] as InventoryEntry[], records: [] };
  for (const candidate of taken) findings.push(...take(scene, candidate, handover));
  // Helm's numbers mean nothing in another history, and no rollback may remove what was there before.
  if (!keepsNumbers(taken, seen)) for (const entry of handover.inventory) entry.since = 0;
  // Helm's manifest says nothing of objects that Windlass has written since.
  const fresh = taken.filter(({ helm, live }) => [...live.values()].some((object) => isHelms(object, helm)));
  const revisions = await revisionsFrom(seen.record?.head.revisions.length ? fresh : taken, seen);
  const ownHistory = seen.record?.head.revisions.some(
    ({ provenance, operation }) => !provenance.helm && operation !== 'import',
  );
  if (bundle.operation === 'import' && ownHistory) findings.push(say.hasOwnHistory(bundle, bundle.release));
  return { handover: { ...handover, revisions }, findings, seen: afterTransfer(scene, taken, handover) };
}

/** Most deploys have none, and so cost no request. */
function namesToTry({ bundle, options, seen }: Scene): Release[] {
  const { release, operation, charts = [] } = bundle;
  if (operation === 'import') return [release];
  if (operation !== 'deploy' || bundle.origin !== 'request') return [];
  const installed = installedCharts(seen.inventory.values());
  const coming = charts.filter(({ name }) => options.adopt || !installed.has(name));
  const adopted = options.adopt
    ? seen.items.flatMap(({ object }) => seen.live.get(identity(object)) ?? [])
    : [];
  const names = [
    ...helmOrigins(seen.record?.head),
    ...(options.adopt || coming.length > 0 ? [release] : []),
    ...coming.map(({ name, namespace = release.namespace }) => ({ name, namespace })),
    // Anyone may have written these annotations.
    ...adopted.flatMap((live) => helmReleaseOf(live) ?? []).filter(({ name }) => /^[a-z0-9.-]+$/.test(name)),
  ];
  const reached = new Set([release.namespace, ...seen.items.map(({ object }) => object.metadata.namespace)]);
  return [...new Map(names.map((helm) => [releaseKey(helm), helm])).values()].filter(({ namespace }) =>
    reached.has(namespace),
  );
}

async function look({ options, seen }: Scene, helm: Release): Promise<Candidate[]> {
  const { cluster, signal } = seen;
  const stored = await listRevisions(cluster, helm);
  const history =
    isInstalled(stored) && (await readHelmHistory(cluster, helm, stored, options.keepRevisions));
  if (!history) return [];
  const refs = [...membersOf(history.revisions).values()].map(({ item }) => refOf(item.object));
  return [{ ...history, ...(await readLive(cluster, refs, signal)) }];
}

/** To adopt some objects of a Helm release is not to take it over: Helm still has the rest. */
function isTakenOver({ bundle, options, seen }: Scene, { helm, revisions, live }: Candidate): boolean {
  if (bundle.operation === 'import') return true;
  if (!options.adopt) {
    // An earlier takeover got as far as the objects, and this deploy completes it.
    const objects = [...live.values()];
    const begun = helmOrigins(seen.record?.head).some((origin) => sameValue(origin, helm));
    const isOwn = (object: KubeObject): boolean => isOwnedBy(object, bundle.release);
    return (
      begun && !bundle.targets && objects.some(isOwn) && !objects.some((object) => isHelms(object, helm))
    );
  }
  const rendered = new Set(seen.items.map(({ object }) => identity(object)));
  const helms = inForce(revisions).items.filter(({ object }) => !isHook(object));
  const shared = helms.filter(({ object }) => rendered.has(identity(object))).length;
  const isNamesake = bundle.charts?.length
    ? bundle.charts.some(({ name }) => name === helm.name)
    : !bundle.targets && sameValue(helm, bundle.release);
  return shared > 0 && (isNamesake || shared === helms.length);
}

/** Under another release name, or with other values, a chart gives its objects other names. */
function secondCopies({ bundle, seen }: Scene, { helm, revisions }: Candidate, taken: boolean): Finding[] {
  const { items, chart } = inForce(revisions);
  const helms = new Set(items.filter(({ object }) => !isHook(object)).map(({ object }) => identity(object)));
  const installed = installedCharts(seen.inventory.values());
  const charts = bundle.charts ?? [];
  // The plan has its own word for objects that are Helm's.
  if (taken || charts.some(({ name }) => name === helm.name && installed.has(name))) return [];
  const isCopy = (name: string): boolean =>
    !seen.items.some(({ object, group }) => group === name && helms.has(identity(object)));
  const namesake = charts.find(({ name }) => name === helm.name);
  const suspects = namesake ? [namesake] : sameValue(helm, bundle.release) ? charts : [];
  return suspects
    .filter((own) => (own === namesake || own.chart === chart.chart) && !installed.has(own.name))
    .filter(({ name }) => isCopy(name))
    .map(({ name }) => say.secondCopy(bundle, helm, name));
}

/** Adds one Helm release to the handover. */
function take(
  { bundle, options }: Scene,
  { helm, stored, revisions, latest, live: found }: Candidate,
  handover: Required<Pick<Handover, 'transfers' | 'inventory' | 'records'>>,
): Finding[] {
  const findings: Finding[] = [];
  const { summary } = inForce(revisions);
  const installed = summary.outcome === 'succeeded';
  for (const [key, member] of membersOf(revisions)) {
    const { object } = member.item;
    const live = found.get(key);
    const entry = entryOf(member, live, { rendered: renderedHash(object), installed });
    if (!live) {
      if (isJob(object) && !isHook(object) && member.current && member.since <= summary.number && installed)
        handover.inventory.push(entry);
      continue;
    }
    const own = isOwnedBy(live, bundle.release);
    const helms = isHelms(live, helm) && (own || !live.metadata.annotations?.[ANNOTATIONS.release]);
    if (!helms && !own) {
      // Helm marks no hook. Any other object of that name is not the one that Helm made.
      const owner = otherOwner(live, bundle.release);
      if (owner && member.current) findings.push(say.leftToOwner(bundle, entry.ref, owner.name));
      if (owner || !member.current || isHook(live) !== isHook(object)) continue;
    }
    const driver = managersOf(live).find(
      ({ name, controller }) => !controller && !/^(Helm|ApplySet) /.test(name),
    );
    if (helms && driver && !options.adopt) findings.push(say.drivenBy(bundle, entry.ref, driver));
    handover.inventory.push(entry);
    if (helms || !own)
      handover.transfers.push({ ref: entry.ref, uid: entry.uid, helm, managedBy: managedByOf(object) });
  }
  handover.records.push({ helm, revisions: stored.map(({ ref, uid }) => ({ ref, uid })) });

  const last = revisions.at(-1)?.summary ?? summary;
  if (mayBeUnderWay(latest, Date.now()))
    findings.push(say.underWay(bundle, helm, stored.at(-1)?.status ?? ''));
  else if (bundle.operation === 'import' && last.outcome !== 'succeeded')
    findings.push(say.endedBadly(bundle, helm, last));
  if (stored.length > revisions.length)
    findings.push(say.notBroughtIn(bundle, helm, stored.length - revisions.length));
  return findings;
}

/** What Helm has and the bundle lacks is the release's own by the time of the prune, and is planned as such. */
function afterTransfer({ bundle, seen }: Scene, taken: Candidate[], handover: Handover): Observation {
  const { release } = bundle;
  const entries = withTakenOver([...seen.inventory.values()], handover);
  const rendered = new Set(seen.items.map(({ object }) => identity(object)));
  const reaches = reachOf(bundle);
  const transferred = new Set(handover.transfers.map(({ ref }) => identity(ref)));
  const members = taken.flatMap(({ revisions }) => [...membersOf(revisions)]);
  const live = new Map(seen.live);
  for (const [key, object] of taken.flatMap((candidate) => [...candidate.live])) {
    if (rendered.has(key)) continue;
    const owned = marked(disowned(object, object, unmarked(object)), release, applySetId(release));
    live.set(key, transferred.has(key) ? owned : object);
  }
  return {
    ...seen,
    live,
    helmHas: new Set(members.flatMap(([key, { current }]) => (current ? key : []))),
    inventory: new Map(entries.map((entry) => [identity(entry.ref), entry])),
    dropped: entries.filter(({ ref, group }) => !rendered.has(identity(ref)) && reaches(ref, group)),
    unreadable: [...seen.unreadable, ...taken.flatMap(({ unreadable }) => unreadable)],
  };
}
