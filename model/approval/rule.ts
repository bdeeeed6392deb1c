import * as z from 'zod';
import { voteAttestation } from '../access/attestation.js';
import { duration } from '../text/duration.js';

/** Among `approvers`, it begins the name of a group. */
export const GROUP = 'group:';

const suffice = (approvers: string[] | undefined, required: number): boolean =>
  !approvers || approvers.some((name) => name.startsWith(GROUP)) || new Set(approvers).size >= required;

/** Who must agree to a plan. A project, a stage, a request and the worker's policy may each bring one; all must be met. */
export const approvalRule = z
  .strictObject({
    required: z.int().min(1).max(20).default(1).describe('How many distinct approvers must agree.'),
    approvers: z
      .array(z.string().min(1))
      .min(1)
      .optional()
      .describe('Who may approve: names, and through a server "group:NAME". Anyone, if left out.'),
    allowSelf: z.boolean().default(true).describe('Whether the one who asked for the run may approve it.'),
    when: z
      .enum(['always', 'destructive'])
      .default('always')
      .describe('With "destructive", ask only when something would be deleted or replaced.'),
    timeout: duration.default('24h').describe('How long to wait before the run expires.'),
    rollback: z
      .strictObject({ required: z.int().min(0).max(20) })
      .optional()
      .describe('The quorum for a rollback to a revision that was approved. With 0, it asks nobody.'),
  })
  .refine(({ required, approvers }) => suffice(approvers, required), {
    path: ['required'],
    message: 'expected at most as many as there are approvers',
  })
  .refine(({ rollback, approvers }) => suffice(approvers, rollback?.required ?? 0), {
    path: ['rollback', 'required'],
    message: 'expected at most as many as there are approvers',
  });

export interface ApprovalRule extends z.infer<typeof approvalRule> {
  /** From the worker's policy only: each approver's SSH Ed25519 public key. Votes must then be signed. */
  keys?: Record<string, string>;
}

/** The argument of the `approve` and `reject` signals. */
export const vote = z.strictObject({
  planDigest: z.string().min(1).max(200),
  by: z.string().trim().min(1).max(200),
  comment: z.string().max(2000).optional(),
  signature: z.string().max(200).optional().describe('Ed25519, in base64, over the run and the digest.'),
  attestation: voteAttestation.optional().describe('Set by "windlass serve", for a voter that it has seen.'),
});
export type Vote = z.infer<typeof vote>;

/** The argument of the `decide` update, which refuses at once what the signals would ignore. */
export const decision = vote.extend({ approve: z.boolean() });
export type Decision = z.infer<typeof decision>;

export const countedVote = decision.omit({ comment: true, attestation: true });
export type CountedVote = z.infer<typeof countedVote>;

export const approval = vote.extend({ at: z.string() });
export type Approval = z.infer<typeof approval>;

/** What an approver signs. The run id keeps a signature from counting in another run of the same plan. */
export function signedText(run: { id: string; runId: string }, planDigest: string): string {
  return JSON.stringify(['windlass-approval-v1', run.id, run.runId, planDigest]);
}
