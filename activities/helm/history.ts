import { invalidInput } from '../../model/failure.js';
import { chartOf, type ParsedRevision, summaryOf } from '../../model/helm/history.js';
import { type HelmRevision, outcomeOf } from '../../model/helm/record.js';
import { LIMITS } from '../../model/limits.js';
import { type Release, releaseKey } from '../../model/release/release.js';
import type { Item } from '../../model/render/bundle.js';
import { RenderedPieces, toItems } from '../../model/render/items.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { scopeItems } from '../plan/scope.js';
import { piecesOf } from '../render/pieces.js';
import { readRevision, type StoredRevision, unreadable } from './storage.js';

/** A Helm release, with those of its revisions that are brought in. */
export interface HelmHistory {
  helm: Release;
  stored: StoredRevision[];
  revisions: [...ParsedRevision[], ParsedRevision];
  latest: HelmRevision;
}

/**
 * Reads the newest `keep` revisions, and the last good one however many failures followed it. Together they may be as
 * large as one render. Undefined if nothing is stored.
 */
export async function readHelmHistory(
  cluster: Cluster,
  helm: Release,
  stored: StoredRevision[],
  keep: number,
): Promise<HelmHistory | undefined> {
  checkOneDriver(helm, stored);
  let history: HelmHistory | undefined;
  let [room, good] = [LIMITS.renderBytes as number, false];
  for (const each of stored.toReversed()) {
    const full = room < 0 || (history?.revisions.length ?? 0) >= keep;
    if (full && good) break;
    const { revision, json } = await readRevision(cluster, each);
    const succeeded = outcomeOf(revision) === 'succeeded';
    if (full && !succeeded) continue;
    [room, good] = [room - json.length, good || succeeded];
    const { items } = await scopeItems(cluster, itemsOf(helm, each, revision));
    const summary = summaryOf(helm, each.uid, revision, items);
    const parsed = { summary, items, chart: chartOf(revision, helm.namespace) };
    if (history) history.revisions.unshift(parsed);
    else history = { helm, stored, revisions: [parsed], latest: revision };
  }
  return history;
}

function checkOneDriver(helm: Release, stored: StoredRevision[]): void {
  if (new Set(stored.map(({ ref }) => ref.kind)).size < 2) return;
  throw invalidInput({
    place: `Helm release ${releaseKey(helm)}`,
    cause: 'has one record in Secrets and another in ConfigMaps',
    fix: `compare "helm history" under both values of HELM_DRIVER, and delete the stale one, whose labels are owner=helm,name=${helm.name}`,
  });
}

function itemsOf({ name, namespace }: Release, stored: StoredRevision, revision: HelmRevision): Item[] {
  const collected = new RenderedPieces();
  for (const [index, { manifest }] of [revision, ...revision.hooks].entries()) {
    const place = `${index === 0 ? 'the manifest' : `hook ${index}`} of Helm's revision ${stored.number}`;
    for (const piece of piecesOf(Buffer.from(manifest), place))
      collected.add({ ...piece, chartPart: 'chart', group: name });
  }
  const { items, problems } = toItems(collected.pieces, { namespace, runId: stored.uid });
  if (problems[0])
    throw unreadable(stored.ref, `cannot be read at ${problems[0].place}: ${problems[0].cause}`);
  return items;
}
