import { expect, test } from 'vitest';
import { approvalRule } from '../../../model/approval/rule.js';
import { allOf, changeOfRules, declaredRules, requestedRule } from '../../../model/approval/stored.js';
import { combinedDigest, missingFromGrant, rulesThatApply } from '../../../model/approval/tally.js';

const rule = (given = {}) => approvalRule.parse(given);
const TWO = { required: 2, approvers: ['ana', 'bo', 'cy'], allowSelf: false };

test.each([
  ['the same rule', {}, false],
  ['another timeout', { timeout: '1h' }, false],
  ['a larger quorum', { required: 3 }, false],
  ['fewer approvers', { approvers: ['ana', 'bo'] }, false],
  ['a larger quorum for rollbacks', { rollback: { required: 3 } }, false],
  ['a smaller quorum', { required: 1 }, true],
  ['another approver', { approvers: ['ana', 'bo', 'eve'] }, true],
  ['anyone', { approvers: undefined }, true],
  ['the requester', { allowSelf: true }, true],
  ['only what is destructive', { when: 'destructive' }, true],
  ['a smaller quorum for rollbacks', { rollback: { required: 1 } }, true],
])('whether %s weakens a rule', (_, change, weakens) => {
  const stored = { project: [rule(TWO)], request: [] };
  const { dropped } = changeOfRules(stored, { project: [rule({ ...TWO, ...change })], request: [] });
  expect(allOf(dropped)).toEqual(weakens ? stored.project : []);
});

test("only a project file changes a project's rule, and only a deploy changes any", () => {
  const stored = { project: [rule(TWO)], request: [rule({ approvers: ['dee'] })] };
  expect(changeOfRules(stored, undefined).after).toEqual(stored);
  expect(changeOfRules(stored, { request: [] }).after).toEqual({ project: stored.project, request: [] });
  expect(changeOfRules(stored, { project: [], request: [] }).dropped).toEqual(stored);
});

test("a cluster gets its own stage's rule, and a request's is kept only if it says who approves", () => {
  const stages = [
    { clusters: ['canary'], parallel: 1 },
    { clusters: ['eu'], parallel: 1, approval: rule(TWO) },
  ];
  expect(declaredRules('canary', [{ approval: rule(), stages }], { approval: rule() })).toEqual({
    project: [rule()],
    request: [],
  });
  expect(declaredRules('eu', undefined, { stages })).toEqual({ request: [{ ...rule(TWO), stage: true }] });
});

test("a request that only asks for approval is put to the project's approvers, whatever the change", () => {
  const project = rule({ ...TWO, when: 'destructive' });
  expect(requestedRule(project, rule())).toMatchObject({ ...TWO, when: 'always' });
});

test("a rollback's quorum holds only for a return to what was approved", () => {
  const rules = [
    rule({ required: 2, rollback: { required: 0 } }),
    rule({ required: 3, rollback: { required: 1 } }),
  ];
  const quorums = (returnsToApproved: boolean) =>
    rulesThatApply(rules, { writes: true, destructive: true, returnsToApproved }).map(
      ({ required }) => required,
    );
  expect([quorums(true), quorums(false)]).toEqual([[1], [2, 3]]);
  expect(() => rule({ approvers: ['ana'], rollback: { required: 2 } })).toThrow('at most as many');
});

test("a rule is met by the stage's votes or by the rollout's, and not by some of each", () => {
  const whole = combinedDigest(['d', 'e']);
  const vote = (by: string, planDigest: string) => ({ by, planDigest, at: '' });
  const missing = (digest: string, ...approvals: ReturnType<typeof vote>[]) =>
    missingFromGrant(
      { digests: ['d'], rolloutDigests: ['d', 'e'], approvals },
      { run: { id: 'a', runId: 'b' }, digest, rules: [rule({ required: 2 })] },
    );
  expect(missing('d', vote('ana', whole), vote('bo', whole))).toBe(0);
  expect(missing('d', vote('ana', 'd'), vote('bo', 'd'))).toBe(0);
  expect(missing('d', vote('ana', whole), vote('bo', 'd'))).toBe(1);
  expect(missing('other', vote('ana', whole), vote('bo', whole))).toBe(2);
});
