// What a forget does with a release's objects, and writes for Helm.
import * as say from '../../model/helm/findings.js';
import { type DeployedRevision, deployedRevision, type Heir, heirsOf } from '../../model/helm/give-back.js';
import { inForce } from '../../model/helm/history.js';
import type { HelmDriver } from '../../model/helm/record.js';
import { at, identity, type KubeObject } from '../../model/kubernetes/object.js';
import type { Finding } from '../../model/plan/finding.js';
import type { HelmRecord, Transfer } from '../../model/plan/handover.js';
import { isOwnedBy } from '../../model/plan/ownership.js';
import { releaseKey } from '../../model/release/release.js';
import { endedWell, lastGood } from '../../model/release/revisions.js';
import type { Bundle } from '../../model/render/bundle.js';
import { writeYaml } from '../../source/documents/bulk.js';
import type { Observation } from '../plan/observe.js';
import { readSnapshot } from '../release/record.js';
import { readHelmHistory } from './history.js';
import { encodeRevision, isInstalled, kindOf, listRevisions, readRevision } from './storage.js';
import type { PlannedHandover } from './takeover.js';

/** What a Secret or a ConfigMap holds. */
const MOST_BYTES = 1024 * 1024;
const LONGEST_NAME = 53;

export async function planForget(bundle: Bundle, seen: Observation): Promise<PlannedHandover> {
  const { cluster, record } = seen;
  const { release, toHelm: driver } = bundle;
  if (!record) return { findings: [] };
  const kept = lastGood(record.head) ?? record.head.revisions.findLast(({ snapshot }) => snapshot);
  const snapshot = driver && kept && (await readSnapshot(cluster, record, kept));
  const heirs = snapshot ? heirsOf(release, snapshot) : [];
  const besideCharts = new Set(
    snapshot?.items
      .filter(({ chartPart }) => chartPart && chartPart !== 'chart')
      .map(({ object }) => identity(object)),
  );
  const transfers = [...seen.inventory].flatMap(([key, { ref, group, hook }]): Transfer | [] => {
    const live = seen.live.get(key);
    if (!live || !isOwnedBy(live, release)) return [];
    const heir =
      hook || besideCharts.has(key) ? undefined : heirs.find((each) => (each.group ?? group) === group);
    return { ref, uid: live.metadata.uid, helm: heir?.helm };
  });
  if (!driver) return { handover: { transfers, records: [] }, findings: [] };
  if (!kept)
    return { findings: [say.notForHelm(bundle, 'no revision of it has objects', 'leave out --to-helm')] };

  const given = await Promise.all(heirs.map((heir) => recordFor(heir, kept.number, driver, bundle, seen)));
  return {
    handover: {
      transfers,
      records: given.map(({ record: known }) => known),
      helmRevisions: given.flatMap(({ writes = [] }) => writes),
    },
    findings: [
      ...given.flatMap(({ finding = [] }) => finding),
      ...(kept === lastGood(record.head) && !endedWell(record.head)
        ? [say.handedUnsettled(bundle, kept)]
        : []),
    ],
  };
}

/** Helm may still have a record: after a takeover that failed, or a forget that was cut short. */
async function recordFor(
  heir: Heir,
  number: number,
  driver: HelmDriver,
  bundle: Bundle,
  { cluster }: Observation,
): Promise<{ record: HelmRecord; writes?: KubeObject[]; finding?: Finding }> {
  const { helm } = heir;
  const stored = await listRevisions(cluster, helm);
  const record = { helm, revisions: stored.map(({ ref, uid }) => ({ ref, uid })) };
  const refuse = (cause: string, fix = 'leave out --to-helm') => ({
    record,
    finding: say.notForHelm(bundle, cause, fix),
  });
  if (helm.name.length > LONGEST_NAME)
    return refuse(`Helm takes no name of more than ${LONGEST_NAME} characters`);

  const last = stored.at(-1);
  const version = Math.max(number, (last?.number ?? 0) + 1);
  const revision = deployedRevision(heir, { version, at: new Date().toISOString() }, writeYaml);
  const history = isInstalled(stored) && (await readHelmHistory(cluster, helm, stored, 1));
  const ours = new Set(heir.items.map(({ object }) => identity(object)));
  if (history && !inForce(history.revisions).items.some(({ object }) => ours.has(identity(object))))
    return refuse(`Helm release ${releaseKey(helm)} exists, and has other objects`);

  const created = encodeRevision(revision, last?.ref.kind ?? kindOf(driver));
  const bytes = Buffer.byteLength(
    at(created, 'data', 'release') ?? '',
    created.kind === 'Secret' ? 'base64' : 'utf8',
  );
  if (bytes > MOST_BYTES)
    return refuse(`its record of ${helm.name} would be larger than the 1 MiB that Helm can store`);
  const isWritten = history && last?.status === 'deployed' && history.latest.manifest === revision.manifest;
  const replaced = stored.filter((each) => each.status === 'deployed' && !(isWritten && each === last));
  const superseded = replaced.map(async (each) => {
    const whole = JSON.parse((await readRevision(cluster, each)).json) as DeployedRevision;
    return encodeRevision(
      { ...whole, ...helm, info: { ...whole.info, status: 'superseded' } },
      each.ref.kind,
    );
  });
  return { record, writes: [...(isWritten ? [] : [created]), ...(await Promise.all(superseded))] };
}
