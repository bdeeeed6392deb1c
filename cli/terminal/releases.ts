import type { ReleaseStatus } from '../../client/reads.js';
import { shortImage } from '../../model/images/reference.js';
import type { ReleaseList, ReleaseSummary } from '../../model/release/reads.js';
import type { ChartVersion, Revision } from '../../model/release/record.js';
import { releaseKey } from '../../model/release/release.js';
import { shellWord } from '../../model/text/shell.js';
import { bold, dim, green, red, type Style, table, timeCell, yellow } from './output.js';
import { commitText, entry, facts, quoted, styleOf } from './report.js';

const HEALTH: Record<ReleaseSummary['health'], Style> = {
  healthy: green,
  progressing: yellow,
  failed: red,
  unknown: dim,
};

/** A table names this many images or charts in a cell. `status` and `--json` have all. */
const IN_A_CELL = 2;

const chartText = ({ name, version }: ChartVersion): string => `${name}-${version}`;

function cell(names: string[], unlisted = 0): string {
  const more = Math.max(0, names.length - IN_A_CELL) + unlisted;
  return names.slice(0, IN_A_CELL).join(', ') + (more > 0 ? dim(` +${more}`) : '');
}

/** A column that is empty in every row is left out. */
function tableOf<Row>(
  rows: Row[],
  columns: Record<string, (row: Row, index: number) => string | undefined>,
): string {
  const filled = Object.entries(columns).filter(([, cellOf]) => rows.some(cellOf));
  return table(
    filled.map(([title]) => title),
    rows.map((row, index) => filled.map(([, cellOf]) => cellOf(row, index) ?? '')),
  );
}

function operationText({
  operation,
  restores,
  targets,
}: Pick<Revision, 'operation' | 'restores' | 'targets'>): string {
  const goal = restores && `${operation === 'rollback' ? 'to' : 'of'} ${restores}`;
  return [operation, goal, targets && `(${targets.join(', ')})`].filter(Boolean).join(' ');
}

function originText({ promotedFrom, promotedRevision }: Revision['provenance']): string | undefined {
  return promotedFrom && `${promotedFrom} ${promotedRevision}`;
}

/** A row for each release, and a column for each environment. */
export function sideBySide(
  environments: string[],
  releases: (ReleaseSummary & { environment?: string })[],
): string {
  const names = [...new Set(releases.map(({ name }) => name))];
  const rows = names.map((name) => {
    const all = releases.filter((each) => each.name === name);
    const partsOf = ({ images, charts }: ReleaseSummary): string[] => [
      ...images.map(shortImage),
      ...charts.map(chartText),
    ];
    const isEverywhere = (part: string): boolean => all.every((each) => partsOf(each).includes(part));
    /** What tells the environments apart comes first, so that it is what fits in the cell. */
    const versionOf = (found: ReleaseSummary): string => {
      const parts = partsOf(found).sort((a, b) => Number(isEverywhere(a)) - Number(isEverywhere(b)));
      const { commit, dirty } = found.provenance;
      const state =
        found.outcome === 'succeeded' && found.verification !== 'pending'
          ? HEALTH[found.health](found.health)
          : outcomeCell(found);
      return [
        cell(parts),
        commitText({ commit: commit?.slice(0, 7), dirty }),
        dim(`#${found.revision}`),
        state,
      ]
        .filter(Boolean)
        .join(' ');
    };
    const cellOf = (environment: string): string => {
      const here = all.filter((each) => each.environment === environment);
      const versions = new Set(here.map(versionOf));
      return versions.size > 1
        ? here.map((each) => `${each.cluster}: ${versionOf(each)}`).join('; ')
        : ([...versions][0] ?? dim('-'));
    };
    return [name, ...environments.map(cellOf)];
  });
  return table(['release', ...environments], rows);
}

function outcomeCell({ outcome, verification }: Pick<ReleaseSummary, 'outcome' | 'verification'>): string {
  if (outcome === 'succeeded' && verification === 'pending') return yellow('unverified');
  return styleOf(outcome)(verification === 'failed' ? 'failed its checks' : outcome);
}

export function historyTable(revisions: Revision[]): string {
  /** What a revision changed comes first, so that it is what fits in the cell. */
  const newFirst = (index: number, namesOf: (revision: Revision) => string[] | undefined): string[] => {
    const before = new Set(revisions.slice(0, index).map(namesOf).findLast(Boolean));
    const names = namesOf(revisions[index] as Revision) ?? [];
    return names.toSorted((a, b) => Number(before.has(a)) - Number(before.has(b)));
  };
  return tableOf(revisions, {
    revision: ({ number }) => String(number),
    at: ({ at }) => timeCell(at),
    operation: operationText,
    from: ({ provenance }) => originText(provenance),
    outcome: outcomeCell,
    commit: ({ provenance: { commit, dirty } }) => commitText({ commit: commit?.slice(0, 7), dirty }),
    charts: (_, index) => cell(newFirst(index, ({ charts }) => charts?.map(chartText))),
    images: ({ moreImages }, index) =>
      cell(newFirst(index, ({ images }) => images).map(shortImage), moreImages),
    by: ({ requestedBy }) => requestedBy,
    'approved by': ({ approvals }) => [...new Set(approvals.map(({ by }) => by))].join(', '),
    run: ({ id }) => id,
    message: ({ message }) => message,
  });
}

export function releasesTable(releases: ReleaseSummary[]): string {
  const severalClusters = new Set(releases.map(({ cluster }) => cluster)).size > 1;
  return tableOf(releases, {
    name: ({ name }) => name,
    namespace: ({ namespace }) => namespace,
    cluster: ({ cluster }) => (severalClusters ? cluster : undefined),
    revision: ({ revision }) => String(revision),
    outcome: outcomeCell,
    health: ({ health }) => HEALTH[health](health),
    charts: ({ charts }) => cell(charts.map(chartText)),
    images: ({ images }) => cell(images.map(shortImage)),
    by: ({ requestedBy }) => requestedBy,
    at: ({ at }) => timeCell(at),
  });
}

export function unreadableText({ unreadable }: ReleaseList): string[] {
  return unreadable.map((found) =>
    entry('error', red, quoted(`${releaseKey(found)} in ${found.cluster}: ${found.message}`)),
  );
}

function summaryText(found: ReleaseSummary): string {
  const { revision, health, provenance, lastGood, requestedBy, approvedBy } = found;
  const who = [
    requestedBy && `by ${requestedBy}`,
    approvedBy.length > 0 && `approved by ${approvedBy.join(', ')}`,
  ];
  return facts({
    release: `${bold(releaseKey(found))} in ${found.cluster}`,
    environment: provenance.environment,
    revision: `${revision}, ${operationText(found)}, ${outcomeCell(found)}`,
    'last good': lastGood === revision ? undefined : String(lastGood ?? 'none'),
    health: [
      HEALTH[health](health),
      ...found.unhealthy.map(({ object, message }) =>
        [object && bold(object), message].filter(Boolean).join(' '),
      ),
    ],
    charts: found.charts.map(
      (chart) => chartText(chart) + (chart.appVersion ? dim(` (app ${chart.appVersion})`) : ''),
    ),
    images: found.images,
    commit: commitText(provenance),
    from:
      provenance.promotedRun &&
      `${originText(provenance)}, ${provenance.promotedRelease}, by run ${provenance.promotedRun}`,
    message: found.message,
    at: [timeCell(found.at), ...who].filter(Boolean).join(', '),
    run: found.id,
  });
}

function openRunText({ id, type, outcome, message, requestedBy }: ReleaseStatus['runs'][number]): string {
  const next = outcome === 'paused' ? `resume it:  windlass resume` : `see it:  windlass status`;
  const what = [bold(id), type + (requestedBy ? ` by ${requestedBy}` : ''), yellow(outcome)].join(', ');
  return facts({ 'open run': [what, ...(message ? [message] : []), dim(`${next} ${shellWord(id)}`)] });
}

export function releaseStatusText({ releases, runs }: ReleaseStatus): string {
  return [...releases.map(summaryText), ...runs.map(openRunText)].join('\n\n');
}
