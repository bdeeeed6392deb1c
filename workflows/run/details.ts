// What the Temporal UI shows of a run, as Markdown. It is the answer to a query, so changing it needs no patch.
import { pageLink } from '../../model/run/links.js';
import { isOver, type RunStatus } from '../../model/run/status.js';
import { describeChanges, literal } from '../../model/run/summary.js';
import { shellWord } from '../../model/text/shell.js';
import { counted } from '../../model/text/words.js';
import type { ClusterRollout } from './rollout.js';

/** Only the first plans are spelled out, so that a large stack's details stay short. */
const MOST_SPELLED_OUT = 5;

export interface RunDetails extends Pick<RunStatus, 'id' | 'outcome' | 'message' | 'planDigest'> {
  clusters: readonly ClusterRollout[];
  /** While the run waits for approval. */
  question?: { clusters: readonly ClusterRollout[]; required: number; signed: boolean };
  pageUrl?: string;
}

export function detailsText(run: RunDetails): string {
  const { id, outcome, message, planDigest, pageUrl } = run;
  // Temporal calls every run that has a result "Completed".
  const headline = isOver(run) ? `**Outcome: ${outcome}.** ${literal(message)}` : `**${literal(message)}**`;
  const link =
    pageUrl && pageLink(pageUrl, 'runs', id).replace(/[()]/g, (sign) => (sign === '(' ? '%28' : '%29'));
  return [
    headline,
    ...planTexts(run),
    link && `[${run.question ? 'Read the whole plan, and approve or reject it' : 'Open this run'}](${link})`,
    ...howToVote(run),
    planDigest && `Plan \`${planDigest}\``,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** The UI runs the items of a nested list together, so each plan is a paragraph with a flat list. */
function planTexts({ clusters, question }: RunDetails): string[] {
  const spelledOut = question?.clusters
    .filter(({ plan }) => plan?.highlights?.length)
    .slice(0, MOST_SPELLED_OUT);
  return clusters.flatMap((rollout) => {
    const { plan, cluster, member } = rollout;
    if (!plan) return [];
    const highlights = (spelledOut?.includes(rollout) && plan.highlights) || [];
    return [
      `${literal(member ? `${member} in ${cluster}` : cluster)}: ${describeChanges(plan.counts.changes)}`,
      highlights.map((line) => `- ${literal(line)}`).join('\n'),
    ];
  });
}

function howToVote({ id, planDigest, question }: RunDetails): string[] {
  if (!question) return [];
  const { required, signed } = question;
  const word = shellWord(id).replace(/\s/g, ' ');
  const vote = `${word} --digest ${planDigest}${signed ? ' --by NAME --key FILE' : ''}`;
  const commands = [`status ${word}`, `approve ${vote}`, `reject ${vote}`];
  return [
    `It takes ${counted(required, signed ? 'signed approval' : 'approval')}. In a terminal:`,
    commands.map((command) => `    windlass ${command}`).join('\n'),
  ];
}
