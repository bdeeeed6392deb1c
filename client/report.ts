import { messageOf } from '../model/failure.js';
import type { Report, RunStatus } from '../model/status.js';
import type { Link } from './link.js';

export interface FullStatus extends RunStatus {
  /** Set if a report could not be read, as when it has expired: why. That cluster's lists are then the cut ones. */
  incomplete?: string;
}

/** The status with its lists whole, and with the diffs, events and logs that history does not hold. */
export async function withReports({ uploads }: Link, status: RunStatus): Promise<FullStatus> {
  const problems = new Set<string>();
  const read = new Map<string | undefined, Report[]>();
  await Promise.all(
    status.clusters.map(async ({ cluster, reports }) => {
      try {
        if (reports.length > 0)
          read.set(cluster, await Promise.all(reports.map((ref) => uploads.readReport(ref))));
      } catch (error) {
        problems.add(messageOf(error));
      }
    }),
  );
  const whole = <Entry extends { cluster?: string }>(list: (report: Report) => Entry[]): Entry[] => [
    ...status.clusters.flatMap(({ cluster }) => read.get(cluster)?.flatMap(list) ?? []),
    ...list(status).filter(({ cluster }) => !read.has(cluster)),
  ];
  return {
    ...status,
    findings: whole((report) => report.findings),
    changes: whole((report) => report.changes),
    failures: whole((report) => report.failures),
    ...(problems.size > 0 && { incomplete: [...problems].join('; ') }),
  };
}
