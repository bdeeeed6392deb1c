import { describe, expect, test } from 'vitest';
import { allows, firstUncovered } from '../../../model/access/coverage.js';
import type { AccessGrant } from '../../../model/access/grants.js';
import { pageFrom } from '../../../model/api/paging.js';
import { approvalRule } from '../../../model/approval/rule.js';
import { missingApprovals, missingFromGrant } from '../../../model/approval/tally.js';
import { isPushTo } from '../../../model/follow/push.js';
import { serverConfig } from '../../../model/settings/server.js';

describe('grants', () => {
  const grants: AccessGrant[] = [
    { may: ['view'], namespaces: ['shop', 'team-*'] },
    { may: ['deploy'], clusters: ['eu'], namespaces: ['shop'] },
    { may: ['deploy'], clusters: ['us-*'], namespaces: ['*'] },
  ];

  test.for([
    ['view', 'any', 'team-a', true],
    ['view', 'any', 'shop-2', false],
    ['view', 'any', '*', false],
    ['deploy', 'eu', 'shop', true],
    ['deploy', 'eu', 'team-a', false],
    ['deploy', 'us-1', '*', true],
    ['deploy', '*', 'shop', false],
    ['approve', 'eu', 'shop', false],
  ] as const)('%s in cluster %s and namespace %s: %s', ([permission, cluster, namespace, expected]) => {
    expect(allows(grants, permission, { cluster, namespace })).toBe(expected);
  });

  test('one grant does not lend its clusters to the namespaces of another', () => {
    const reach = { clusters: ['us-1', 'eu'], namespaces: ['shop', 'billing'] };
    expect(firstUncovered(grants.slice(1), reach)).toEqual({ cluster: 'eu', namespace: 'billing' });
  });
});

describe('the votes that a server has seen', () => {
  const question = (rule: object, requestedBy = 'user:dee') => ({
    ...{ run: { id: 'id', runId: 'run' }, digest: 'plan', requestedBy },
    rules: [approvalRule.parse(rule)],
  });
  const seen = (by: string, ...groups: string[]) => ({
    by,
    planDigest: 'plan',
    at: '',
    attestation: { groups, signature: '' },
  });

  test.for([
    ['a bare name takes a person', { approvers: ['ana'] }, [seen('user:ana')], 0],
    ['a bare name takes no CI job', { approvers: ['ana'] }, [seen('ci:ana')], 1],
    ['a whole name takes no other kind', { approvers: ['token:ana'] }, [seen('user:ana')], 1],
    [
      'one group may fill a quorum',
      { required: 2, approvers: ['group:sre'] },
      [seen('user:ana', 'sre'), seen('user:bo', 'sre')],
      0,
    ],
    ['another group does not count', { approvers: ['group:sre'] }, [seen('user:ana', 'dev')], 1],
    [
      'nobody is a group by their name',
      { approvers: ['group:sre', 'token:bot'] },
      [seen('user:group:sre'), seen('user:token:bot')],
      1,
    ],
    ['a person and their token are one approver', { required: 2 }, [seen('user:ana'), seen('token:ana')], 1],
    ["the requester's own token is the requester", { allowSelf: false }, [seen('token:dee')], 1],
  ] as const)('%s', ([, rule, votes, missing]) => {
    expect(missingApprovals(votes, question(rule))).toBe(missing);
  });

  test("a writing activity does not take a workflow's word for an attestation", () => {
    const grant = { digests: ['plan'], approvals: [seen('user:ana')] };
    const servers = [['ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGWmPz0eXH0XxC5nU3P1mF0kq3yQyU8S0n9m0wz8Qn1A']];
    expect(missingFromGrant(grant, question({}))).toBe(0);
    expect(missingFromGrant(grant, { ...question({}), servers })).toBe(1);
  });
});

test.for([
  [{ grants: [{ to: ['ana'], may: ['view'], namespaces: ['shop'] }] }, 'expected user:NAME'],
  [{ grants: [{ to: ['token:typo'], may: ['view'], namespaces: ['shop'] }] }, 'token:typo is not among'],
  [{ grants: [{ to: ['user:ana'], may: ['view'] }] }, 'expected array'],
  [{ tokens: [{ name: 'bot', sha256: 'the token itself' }] }, 'expected the SHA-256'],
  [{ tokens: ['a', 'b'].map((name) => ({ name, sha256: '0'.repeat(64) })) }, 'is given twice'],
  [
    { ci: [{ name: 'any', issuer: 'https://ci.example', audience: 'a', claims: { sub: '*' } }] },
    'signs for all its customers',
  ],
  [{ oidc: { issuer: 'http://login.example', clientId: 'a' } }, 'expected an https URL'],
  [{ oidc: { issuer: 'http://localhost:1@login.example', clientId: 'a' } }, 'expected an https URL'],
  [{ url: 'https://example.com/windlass' }, 'expected no path'],
] as const)("a server's configuration is refused: $1", ([server, message]) => {
  expect(serverConfig.safeParse({ version: 1, server }).error?.issues[0]?.message).toContain(message);
});

test.for([
  ['https://github.com/acme/shop', 'main', true],
  ['git@github.com:Acme/shop.git', undefined, true],
  ['ssh://git@github.com:22/acme/shop.git', 'refs/heads/main', true],
  ['https://github.com/acme/shop', 'other', false],
  ['https://github.com/acme/shop-2', 'main', false],
  ['https://example.com/acme/shop', 'main', false],
] as const)('a push to main of acme/shop is news to %s at %s: %s', ([url, ref, expected]) => {
  const event = { ref: 'refs/heads/main', repository: { clone_url: 'https://github.com/acme/shop.git' } };
  expect(isPushTo(event, { url, ref })).toBe(expected);
});

test('a page goes on after its last key, whatever has come or gone before that', () => {
  expect(pageFrom(['c', 'a', 'b'], String, { limit: 2 })).toEqual({ items: ['a', 'b'], next: 'b' });
  expect(pageFrom(['c', 'd'], String, { limit: 2, cursor: 'b' })).toEqual({ items: ['c', 'd'] });
  expect(pageFrom([], String, { limit: 2 })).toEqual({ items: [] });
});
